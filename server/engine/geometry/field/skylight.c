#include "geometry/field/skylight.h"

#include <stdlib.h>

#include "base/cache.h"
#include "base/compute.h"
#include "base/hash.h"
#include "base/limits.h"
#include "geometry/field/edit_log.h"
#include "geometry/field/field_sampler.h"
#include "geometry/field/skylight_block.h"
#include "geometry/mesher/seams.h"

// In cells. Any tunnel of radius 3 holds a line of probes.
enum { FINEST_SPACING = 4 };

enum { VERTICES_PER_STEP = 8192 };

// Beyond this, it takes longer to find where a block has changed than to build all of it.
enum { MOST_EDITS_APART = 1024 };

// It has no padding.
typedef struct ProbeBlockKey {
    Region probes;
    uint64_t fingerprint;
} ProbeBlockKey;

typedef struct ProbeBlockSource {
    const Field *field;
    const Region *probes;
    Densities *band; // Optional.
} ProbeBlockSource;

// A stroke changes a small part of a block, so where there are edits the next is made from the last.
typedef struct EditedBlock {
    ProbeGrid *grid;
    int64_t revision, edit_count;
} EditedBlock;

// The probes around a mesh, as they are copied from their blocks and looked up.
typedef struct Occluding {
    const Field *field;
    ProbeGrid *grid;
    int64_t first_block[3];
    int blocks[3];
    Vec3 corner; // The mesh's, from the grid's.
    const Mesh *mesh;
    uint8_t *occlusion;
} Occluding;

bool field_has_sky(const Field *field)
{
    Field unedited = *field;
    unedited.edits = (Edits){0};
    Vec3 zenith = vec3(0, 4 * LIMIT_COORDINATE, 0);
    return field_occupancy(&unedited, box_grow((Box){zenith, zenith}, LIMIT_CELLS_PER_SIDE)) == OCCUPANCY_EMPTY;
}

static int spacing_for(int step)
{
    return MAX(step, FINEST_SPACING);
}

static Region probes_around(Box bounds, int spacing)
{
    Region probes = {.step = spacing};
    for (int axis = 0; axis < 3; axis++) {
        double first = floor(bounds.low.at[axis] / spacing) - 1, last = ceil(bounds.high.at[axis] / spacing) + 1;
        probes.origin[axis] = (int64_t)first * spacing;
        probes.samples[axis] = (int)(last - first) + 1;
    }
    return probes;
}

Box skylight_reach(Box bounds, int step)
{
    Region sampled = probes_sampled(probes_around(bounds, spacing_for(step)));
    return region_bounds(&sampled);
}

static bool share_block(void *context, void **value, size_t *bytes, Error *err)
{
    const EditedBlock *block = context;
    *value = mem_copy(block, 1, sizeof *block, err);
    *bytes = sizeof *block + mem_size(block->grid);
    return *value && mem_retain(block->grid);
}

static void destroy_edited_block(void *value)
{
    mem_free(((EditedBlock *)value)->grid);
    mem_free(value);
}

static const CacheType edited_block_type = {share_block, destroy_edited_block};

// From the latest that was built for this log, which it then replaces.
static ProbeGrid *update_block(const Field *field, const Region *probes, Densities *band, Error *err)
{
    const Edits *edits = &field->edits;
    ProbeBlockKey key = {*probes, hash_mix(field->fingerprint, edits->log_id)};
    Cache *cache = context_cache(err);
    CacheEntry *entry = cache ? cache_find(cache, &edited_block_type, BYTES_OF(key)) : NULL;
    const EditedBlock *last = entry ? cache_value(entry) : NULL;
    FormerBlock former = {0};
    if (last && llabs(last->edit_count - edits->count) <= MOST_EDITS_APART)
        former = (FormerBlock){last->grid, edit_log_reach(edits->log, last->revision, edits->revision)};
    EditedBlock block = {cache ? skylight_block(field, probes, band, former, err) : NULL, edits->revision,
                         edits->count};
    cache_release(entry);
    if (block.grid && cache_replace(cache, &edited_block_type, BYTES_OF(key), &block, err))
        return block.grid;
    mem_free(block.grid);
    return NULL;
}

static bool build_block(void *context, void **value, size_t *bytes, Error *err)
{
    const ProbeBlockSource *source = context;
    const Field *field = source->field;
    Densities own = source->band ? (Densities){0} : skylight_band(field, source->probes);
    Densities *band = source->band ? source->band : &own;
    bool is_edited =
        field->edits.revision > 0 && edits_touch(&field->edits, EDITS_SHAPING, region_bounds(&band->region));
    *value = is_edited ? update_block(field, source->probes, band, err)
                       : skylight_block(field, source->probes, band, (FormerBlock){0}, err);
    mem_free(own.values);
    *bytes = mem_size(*value);
    return *value != NULL;
}

static const CacheType block_type = {build_block, mem_free};

// For the block whose cube has this low corner.
static ProbeBlockKey block_key(const Field *field, const int64_t corner[3], int spacing)
{
    ProbeBlockKey key = {.probes = {.samples = {BLOCK_PROBES, BLOCK_PROBES, BLOCK_PROBES}, spacing}};
    for (int axis = 0; axis < 3; axis++)
        key.probes.origin[axis] = corner[axis] - spacing;
    Region sampled = probes_sampled(key.probes);
    key.fingerprint = field_fingerprint(field, EDITS_SHAPING, region_bounds(&sampled));
    return key;
}

// A chunk that only grazes the band is likely to be empty, and then needs no probes.
static bool is_worth_sharing(const Densities *band, const Region *chunk)
{
    Box rows = box_grow(region_bounds(&band->region), -STENCIL_REACH * chunk->step);
    double shared = box_size(box_overlap(rows, region_bounds(chunk))).y;
    return shared > 0 && 3 * shared >= box_size(rows).y;
}

static bool chunk_with_block(const Field *field, const ChunkKey *key, const ProbeBlockKey *block, Densities *band,
                             Chunk *out, Error *err)
{
    if (!skylight_sample(field, band, err) || !field_chunk_from(field, key, band, out, err))
        return false;
    if (out->mesh.triangle_count == 0)
        return true;
    ProbeBlockSource source = {field, &block->probes, band};
    CacheEntry *entry = context_cache_get(&block_type, BYTES_OF(*block), &source, err);
    cache_release(entry);
    if (!entry)
        chunk_free(out);
    return entry != NULL;
}

bool skylight_chunk(const Field *field, const ChunkKey *key, Chunk *out, Error *err)
{
    _Static_assert((int)BLOCK_SPACINGS == CHUNK_CELLS, "a coarse chunk is the cube of one block");
    Region region = chunk_region(key);
    if (region.step < FINEST_SPACING)
        return field_chunk(field, key, out, err);
    *out = (Chunk){0};
    Cache *cache = context_cache(err);
    if (!cache)
        return false;
    ProbeBlockKey block = block_key(field, key->origin, region.step);
    CacheEntry *entry = cache_find(cache, &block_type, BYTES_OF(block));
    cache_release(entry);
    Densities band = entry ? (Densities){0} : skylight_band(field, &block.probes);
    bool ok = !entry && is_worth_sharing(&band, &region) ? chunk_with_block(field, key, &block, &band, out, err)
                                                         : field_chunk(field, key, out, err);
    mem_free(band.values);
    return ok;
}

// Blocks overlap, so each gives the probes of its own cube, and its others only at the grid's sides.
static void copy_block(const Occluding *occluding, const int index[3], const ProbeGrid *block)
{
    ProbeGrid *grid = occluding->grid;
    int first[3], end[3], shift[3];
    for (int axis = 0; axis < 3; axis++) {
        int64_t own = (occluding->first_block[axis] + index[axis]) * BLOCK_SPACINGS;
        int64_t start = grid->region.origin[axis] / grid->region.step;
        shift[axis] = (int)(block->region.origin[axis] / grid->region.step - start);
        bool is_last = index[axis] == occluding->blocks[axis] - 1;
        first[axis] = MAX(index[axis] == 0 ? 0 : (int)(own - start), shift[axis]);
        end[axis] = MIN(is_last ? grid->region.samples[axis] : (int)(own - start) + BLOCK_SPACINGS,
                        shift[axis] + block->region.samples[axis]);
    }
    for (int z = first[2]; z < end[2]; z++) {
        for (int y = first[1]; y < end[1]; y++)
            memcpy(&grid->probes[probe_index(&grid->region, first[0], y, z)],
                   &block->probes[probe_index(&block->region, first[0] - shift[0], y - shift[1], z - shift[2])],
                   (size_t)(end[0] - first[0]) * sizeof(Probe));
    }
}

static bool fetch_block(void *context, Step step)
{
    const Occluding *occluding = context;
    const int *blocks = occluding->blocks, number = (int)step.index;
    int index[] = {number % blocks[0], number / blocks[0] % blocks[1], number / blocks[0] / blocks[1]};
    int spacing = occluding->grid->region.step;
    int64_t corner[3];
    for (int axis = 0; axis < 3; axis++)
        corner[axis] = (occluding->first_block[axis] + index[axis]) * BLOCK_SPACINGS * spacing;
    ProbeBlockKey key = block_key(occluding->field, corner, spacing);
    ProbeBlockSource source = {occluding->field, .probes = &key.probes};
    CacheEntry *entry = context_cache_get(&block_type, BYTES_OF(key), &source, step.err);
    if (entry)
        copy_block(occluding, index, cache_value(entry));
    cache_release(entry);
    return entry != NULL;
}

static bool look_up_step(void *context, Step step)
{
    const Occluding *occluding = context;
    size_t first = step.index * VERTICES_PER_STEP, end = MIN(first + VERTICES_PER_STEP, occluding->mesh->vertex_count);
    SIMD(skylight_look_up)(occluding->grid, occluding->corner, occluding->mesh, first, end, occluding->occlusion);
    return true;
}

static size_t grid_bytes(const Region *probes)
{
    return sizeof(ProbeGrid) + probe_index(probes, 0, 0, probes->samples[2]) * sizeof(Probe);
}

// For the vertices in a part of the region. A part with no thickness takes its probes from the blocks beyond it.
static bool occlude_part(const Field *field, Box whole, Box part, int spacing, const Mesh *mesh, uint8_t *occlusion,
                         Error *err)
{
    Region probes = probes_around(part, spacing);
    Occluding occluding = {field, mem_alloc_zeroed(1, grid_bytes(&probes), err), .mesh = mesh, .occlusion = occlusion};
    if (!occluding.grid)
        return false;
    occluding.grid->region = probes;
    occluding.corner = vec3_sub(whole.low, region_bounds(&probes).low);
    size_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        double width = (double)BLOCK_SPACINGS * spacing, first = floor(part.low.at[axis] / width);
        occluding.first_block[axis] = (int64_t)first - (part.high.at[axis] == whole.low.at[axis]);
        occluding.blocks[axis] = MAX((int)(ceil(part.high.at[axis] / width) - first), 1);
        count *= (size_t)occluding.blocks[axis];
    }
    bool ok = parallel_for(count, fetch_block, &occluding, err) &&
              parallel_for(howmany(mesh->vertex_count, VERTICES_PER_STEP), look_up_step, &occluding, err);
    mem_free(occluding.grid);
    return ok;
}

static bool lies_in(Box box, const float *position)
{
    Vec3 at = vec3_load(position);
    return !box_is_empty(box_overlap(box, (Box){at, at}));
}

// Some of a mesh's vertices, copied out.
typedef struct Selection {
    Mesh mesh;
    uint32_t *vertices;
    uint8_t *occlusion;
} Selection;

// Returns their bounds.
static Box select_vertices(const Mesh *mesh, Box box, Selection *selection)
{
    Mesh *chosen = &selection->mesh;
    float low[3], high[3];
    vec3_store(low, box.low);
    vec3_store(high, box.high);
    chosen->vertex_count = 0;
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        const float *at = mesh->positions + 3 * vertex;
        bool is_inside = true;
        for (int axis = 0; axis < 3; axis++)
            is_inside &= (at[axis] >= low[axis]) & (at[axis] <= high[axis]);
        if (!is_inside)
            continue;
        size_t index = chosen->vertex_count++;
        selection->vertices[index] = (uint32_t)vertex;
        memcpy(chosen->positions + 3 * index, at, sizeof(float[3]));
        memcpy(chosen->normals + 3 * index, mesh->normals + 3 * vertex, sizeof(float[3]));
    }
    return mesh_bounds(chosen);
}

// The blocks that this takes are those of the finer chunks, so it builds none that they would not.
static bool match_finer_chunks(const Field *field, const Region *region, uint32_t seams, const Mesh *mesh,
                               uint8_t *occlusion, Error *err)
{
    Strip strips[SEAMS_MOST_STRIPS];
    int count = seams_list_strips(seams, strips), step = region->step / 2;
    Box whole = region_bounds(region);
    Selection seam = {0};
    bool ok = mesh_alloc(mesh->vertex_count, 0, &seam.mesh, err) &&
              (seam.vertices = mem_alloc(mesh->vertex_count, sizeof *seam.vertices, err)) &&
              (seam.occlusion = mem_alloc(mesh->vertex_count, 1, err));
    for (const Strip *strip = strips; ok && strip < strips + count; strip++) {
        Box side;
        for (int axis = 0; axis < 3; axis++) {
            side.low.at[axis] = strip->first[axis] * step;
            side.high.at[axis] = (strip->first[axis] + strip->samples[axis] - 1) * step;
        }
        Box part = box_move(select_vertices(mesh, side, &seam), whole.low);
        ok = seam.mesh.vertex_count == 0 ||
             occlude_part(field, whole, part, spacing_for(step), &seam.mesh, seam.occlusion, err);
        for (size_t i = 0; ok && i < seam.mesh.vertex_count; i++)
            occlusion[seam.vertices[i]] = seam.occlusion[i];
    }
    mesh_free(&seam.mesh);
    mem_free(seam.vertices);
    mem_free(seam.occlusion);
    return ok;
}

bool skylight_occlude(const Field *field, const Region *region, uint32_t seams, Mesh *mesh, Error *err)
{
    assert(vec3_length(mesh->origin) == 0);
    if (mesh->vertex_count == 0)
        return true;
    int spacing = spacing_for(region->step);
    Box bounds = region_bounds(region);
    uint8_t *occlusion = mesh_add_attribute(mesh, &attribute_occlusion, err);
    return occlusion && occlude_part(field, bounds, bounds, spacing, mesh, occlusion, err) &&
           (!seams || spacing == FINEST_SPACING || match_finer_chunks(field, region, seams, mesh, occlusion, err));
}

void skylight_open_caps(const Region *region, Mesh *mesh)
{
    uint8_t *occlusion = mesh_attribute(mesh, &attribute_occlusion);
    Box cells = {.high = box_size(region_bounds(region))};
    for (size_t vertex = 0; occlusion && vertex < mesh->vertex_count; vertex++) {
        if (!lies_in(cells, mesh->positions + 3 * vertex))
            occlusion[vertex] = 0;
    }
}

size_t skylight_bytes(const Field *field, const Region *region)
{
    Region probes = probes_around(region_bounds(region), spacing_for(region->step));
    Region block = {.samples = {BLOCK_PROBES, BLOCK_PROBES, BLOCK_PROBES}, probes.step};
    return grid_bytes(&probes) + (size_t)compute_threads() * skylight_block_bytes(field, &block);
}
