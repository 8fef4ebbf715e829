#include "geometry/field/paint.h"

#include "base/compute.h"
#include "base/memory.h"
#include "geometry/field/baked.h"
#include "geometry/mesher/chunk.h"
#include "geometry/sort.h"

// A region is painted in blocks of a chunk's size, each with the vertices that lie in it.
typedef struct Painting {
    const Field *field;
    const Region *region;
    bool is_chunk;
    const Mesh *mesh;
    int blocks[3];
    uint32_t *ends, *vertices; // By block, where its part of `vertices` ends.
    uint8_t *weights[WEIGHT_ATTRIBUTES];
    atomic_bool shows;
} Painting;

static void add_coats(uint32_t coats, float share, float sums[MATERIAL_COUNT])
{
    for (; coats; coats >>= COAT_BITS) {
        float covered = share * (float)(uint8_t)(coats >> COAT_COVER_SHIFT) * (1.0f / 255);
        sums[(uint8_t)coats] += covered;
        share -= covered;
    }
}

// `place` is in samples from the region's first. Returns whether there is any paint.
static bool interpolate(const uint32_t *samples, const Region *region, Vec3 place, uint8_t weights[WEIGHT_BYTES])
{
    ptrdiff_t strides[3] = {1, region_width(region), (ptrdiff_t)region_plane_size(region)};
    float fraction[3], sums[MATERIAL_COUNT] = {0};
    for (int axis = 0; axis < 3; axis++) {
        int cell = CLAMP((int)place.at[axis], 0, region->samples[axis] - 2);
        fraction[axis] = (float)CLAMP(place.at[axis] - cell, 0, 1);
        samples += cell * strides[axis];
    }
    bool is_bare = true;
    for (int corner = 0; corner < 8; corner++) {
        int x = corner & 1, y = corner >> 1 & 1, z = corner >> 2;
        uint32_t coats = samples[x + y * strides[1] + z * strides[2]];
        if (!coats)
            continue;
        is_bare = false;
        add_coats(coats,
                  (x ? fraction[0] : 1 - fraction[0]) * (y ? fraction[1] : 1 - fraction[1]) *
                      (z ? fraction[2] : 1 - fraction[2]),
                  sums);
    }
    memset(weights, 0, WEIGHT_BYTES);
    // Rounding the running sum, rather than each weight, keeps the total within 255.
    float sum = 0;
    int before = 0;
    for (int material = 0; !is_bare && material < MATERIAL_COUNT; material++) {
        sum += sums[material];
        int after = (int)(sum * 255 + 0.5f);
        weights[material] = (uint8_t)(after - before);
        before = after;
    }
    return before > 0;
}

static size_t count_blocks(const Region *region, int blocks[3])
{
    for (int axis = 0; axis < 3; axis++)
        blocks[axis] = howmany(region->samples[axis] - 1, CHUNK_CELLS);
    return (size_t)blocks[0] * (size_t)blocks[1] * (size_t)blocks[2];
}

static size_t block_of(const Painting *painting, size_t vertex)
{
    size_t block = 0;
    float per_cell = 1.0f / (float)(CHUNK_CELLS * painting->region->step);
    for (int axis = 2; axis >= 0; axis--) {
        int along = (int)(painting->mesh->positions[3 * vertex + axis] * per_cell), count = painting->blocks[axis];
        block = block * (size_t)count + (size_t)CLAMP(along, 0, count - 1);
    }
    return block;
}

static bool paint_block(void *context, Step step)
{
    Painting *painting = context;
    uint32_t first = step.index ? painting->ends[step.index - 1] : 0, end = painting->ends[step.index];
    if (first == end)
        return true;
    Region block = *painting->region;
    Vec3 corner;
    for (size_t axis = 0, rest = step.index; axis < 3; rest /= (size_t)painting->blocks[axis++]) {
        int skipped = (int)(rest % (size_t)painting->blocks[axis]) * CHUNK_CELLS;
        corner.at[axis] = -skipped;
        block.origin[axis] += (int64_t)skipped * block.step;
        block.samples[axis] = MIN(block.samples[axis] - skipped, CHUNK_CELLS + 1);
    }
    uint32_t *samples;
    if (!baked_paint(painting->field, &block, painting->is_chunk, &samples, step.err))
        return false;
    bool shows = false;
    for (uint32_t i = first; samples && i < end; i++) {
        size_t vertex = painting->vertices[i];
        uint8_t weights[WEIGHT_ATTRIBUTES][WEIGHTS_PER_ATTRIBUTE];
        Vec3 place = vec3_add_scaled(corner, vec3_load(painting->mesh->positions + 3 * vertex), 1.0 / block.step);
        shows |= interpolate(samples, &block, place, (uint8_t *)weights);
        for (size_t part = 0; part < WEIGHT_ATTRIBUTES; part++)
            memcpy(painting->weights[part] + vertex * WEIGHTS_PER_ATTRIBUTE, weights[part], WEIGHTS_PER_ATTRIBUTE);
    }
    if (shows)
        painting->shows = true;
    mem_free(samples);
    return true;
}

static bool paint_blocks(Painting *painting, Error *err)
{
    size_t block_count = count_blocks(painting->region, painting->blocks), vertex_count = painting->mesh->vertex_count;
    painting->ends = mem_alloc_zeroed(block_count, sizeof(uint32_t), err);
    painting->vertices = painting->ends ? mem_alloc(vertex_count, sizeof(uint32_t), err) : NULL;
    if (!painting->vertices)
        return false;
    for (size_t part = 0; part < WEIGHT_ATTRIBUTES; part++) {
        painting->weights[part] = mem_alloc_zeroed(vertex_count, WEIGHTS_PER_ATTRIBUTE, err);
        if (!painting->weights[part])
            return false;
    }
    for (size_t vertex = 0; vertex < vertex_count; vertex++)
        painting->ends[block_of(painting, vertex)]++;
    sort_counts_to_starts(painting->ends, block_count);
    for (size_t vertex = 0; vertex < vertex_count; vertex++)
        painting->vertices[painting->ends[block_of(painting, vertex)]++] = (uint32_t)vertex;
    return parallel_for(block_count, paint_block, painting, err);
}

bool field_paint(const Field *field, const Region *region, bool is_chunk, Mesh *mesh, Error *err)
{
    assert(vec3_length(mesh->origin) == 0);
    if (mesh->vertex_count == 0 || !edits_touch(&field->edits, EDITS_PAINTING, region_bounds(region)))
        return true;
    Painting painting = {field, region, is_chunk, .mesh = mesh};
    bool painted = paint_blocks(&painting, err);
    for (size_t part = 0; part < WEIGHT_ATTRIBUTES; part++) {
        if (painted && painting.shows)
            mesh_set_attribute(mesh, &attribute_paint[part], painting.weights[part]);
        else
            mem_free(painting.weights[part]);
    }
    mem_free(painting.ends);
    mem_free(painting.vertices);
    return painted;
}

size_t field_paint_bytes(const Field *field, const Region *region, double vertex_count)
{
    if (!edits_touch(&field->edits, EDITS_PAINTING, region_bounds(region)))
        return 0;
    size_t block = (size_t)(CHUNK_CELLS + LANES) * (CHUNK_CELLS + 1) * (CHUNK_CELLS + 1);
    return (size_t)vertex_count * (WEIGHT_BYTES + sizeof(uint32_t)) +
           (count_blocks(region, (int[3]){0}) + (size_t)compute_threads() * block) * sizeof(uint32_t);
}

bool field_paint_at(const Field *field, const Vec3 *points, size_t count, uint8_t (*weights)[WEIGHT_BYTES], Error *err)
{
    Box cells = BOX_EMPTY;
    for (size_t i = 0; i < count; i++)
        cells = box_include(cells, vec3_floor(points[i]));
    Region region = {.step = 1};
    for (int axis = 0; axis < 3; axis++) {
        assert(count > 0 && box_size(cells).at[axis] < CHUNK_CELLS);
        region.origin[axis] = (int64_t)cells.low.at[axis];
        region.samples[axis] = (int)box_size(cells).at[axis] + 2;
    }
    uint32_t *samples;
    if (!baked_paint(field, &region, false, &samples, err))
        return false;
    memset(weights, 0, count * WEIGHT_BYTES);
    for (size_t i = 0; samples && i < count; i++)
        interpolate(samples, &region, vec3_sub(points[i], cells.low), weights[i]);
    mem_free(samples);
    return true;
}
