#include "geometry/field/field_sampler.h"

#include "base/compute.h"

// A tile and the rows of noise that it is made from should fit the first-level cache together.
enum { TILE_SAMPLES = 2560 };

// A warp holds its three shifts, a mix two inputs, and another node with several one.
enum { TILES_PER_DEPTH = 3 };

// The costliest samples, of fine or warped cellular noise, take about 10 ns.
enum { WORK_PER_CHECK = 1 << 17, WORK_PER_EDIT = 16 };

#define NOISE_CACHE_BYTES (32 * MIB)

static int tile_rows_for(const Region *region)
{
    return MIN(MAX(TILE_SAMPLES / region_width(region) / BRICK_ROWS, 1) * BRICK_ROWS, region->samples[1]);
}

static size_t stack_rows(const Field *field, const Region *region)
{
    return (size_t)field->depth * TILES_PER_DEPTH * (size_t)tile_rows_for(region);
}

static int flat_row_count(const FieldNode *node, const FieldNode *parent)
{
    return !node->flat || (parent && parent->flat) ? 0 : node->op == FIELD_CONSTANT ? 1 : FLAT_ROWS;
}

static bool set_up_node(FieldSampler *sampler, const FieldNode *node, const FieldNode *parent, size_t *cache_bytes,
                        Arena *arena, Error *err)
{
    const Region *region = &sampler->region;
    int width = region_width(region), kept = flat_row_count(node, parent);
    NodeSampler *own = &sampler->nodes[node->index];
    float *rows = arena_alloc(arena, 1 + (size_t)kept, (size_t)width * sizeof(float), err);
    int *row_z = rows ? arena_alloc(arena, (size_t)kept, sizeof(int), err) : NULL;
    if (!row_z)
        return false;
    *own = (NodeSampler){.x_offsets = rows, .flat_rows = rows + width, .flat_row_z = row_z};
    for (int i = 0; i < kept; i++)
        row_z[i] = -1;
    for (int x = 0; x < width && !node->input && !node->noise; x += LANES)
        f32x8_store(own->x_offsets + x, offsets_from(node->center.x, region_coordinate(region, 0, x), region->step));

    Region rows_used = *region;
    rows_used.samples[1] = node->flat ? 1 : region->samples[1];
    if (node->noise) {
        own->noise = noise_sampler_create(node->noise, &rows_used, cache_bytes, arena, err);
        if (!own->noise || !task_continue(err))
            return false;
    }
    for (const FieldNode *input = node->input; input; input = input->next) {
        if (!set_up_node(sampler, input, node, cache_bytes, arena, err))
            return false;
    }
    return true;
}

FieldSampler *field_sampler_create(const Field *field, const Region *region, Arena *arena, Error *err)
{
    FieldSampler *sampler = arena_alloc(arena, 1, sizeof *sampler, err);
    if (!sampler)
        return NULL;
    *sampler = (FieldSampler){.field = field, .region = *region, .tile_rows = tile_rows_for(region), .edits_slab = -1};
    size_t row_bytes = (size_t)region_width(region) * sizeof(float), cache_bytes = NOISE_CACHE_BYTES;
    sampler->nodes = arena_alloc(arena, (size_t)field->node_count, sizeof(NodeSampler), err);
    sampler->edits.arena = arena;
    sampler->tiles = arena_alloc(arena, stack_rows(field, region), row_bytes, err);
    bool made = sampler->nodes && sampler->tiles && region_columns(region, &sampler->all_columns, arena, err) &&
                region_columns(region, &sampler->tile_columns, arena, err) &&
                set_up_node(sampler, field->root, NULL, &cache_bytes, arena, err);
    return made ? sampler : NULL;
}

static size_t node_bytes(const FieldNode *node, const FieldNode *parent, const Region *region)
{
    size_t bytes = (2 + (size_t)flat_row_count(node, parent)) * (size_t)region_width(region) * sizeof(float);
    for (const FieldNode *input = node->input; input; input = input->next)
        bytes += node_bytes(input, node, region);
    return bytes + (node->noise ? noise_sampler_bytes(node->noise, region) : 0);
}

size_t field_sampler_bytes(const Field *field, const Region *region)
{
    // An octave's cache holds at most twelve rows for each row of the plane, and most hold far fewer.
    size_t row_bytes = (size_t)region_width(region) * sizeof(float);
    size_t caches = MIN(NOISE_CACHE_BYTES, 12 * row_bytes * (size_t)region->samples[1] * (size_t)field->node_count);
    return node_bytes(field->root, NULL, region) + stack_rows(field, region) * row_bytes + caches +
           field->edits.count * sizeof(FoundEdit);
}

bool field_sampler_spend(FieldSampler *sampler, size_t work)
{
    sampler->work += work;
    if (sampler->work < WORK_PER_CHECK)
        return true;
    if (sampler->failure.kind != ERROR_NONE || !task_continue(&sampler->failure))
        return false;
    sampler->work = 0;
    return true;
}

bool field_sampler_check(const FieldSampler *sampler, Error *err)
{
    if (sampler->failure.kind == ERROR_NONE)
        return true;
    *err = sampler->failure;
    return false;
}

Box field_slab_box(const Region *region, int slab)
{
    Run planes = stencil_around(region, 2, (Run){slab * SLAB_PLANES, (slab + 1) * SLAB_PLANES});
    return region_box(region, (int[]){0, 0, planes.first},
                      (int[]){region->samples[0] - 1, region->samples[1] - 1, planes.end - 1});
}

bool field_find_edits(FieldSampler *sampler, int slab, Error *err)
{
    if (sampler->edits_slab == slab)
        return true;
    bool found = edits_find(&sampler->field->edits, field_slab_box(&sampler->region, slab), sampler->region.step,
                            EDITS_SHAPING, &sampler->edits, err);
    sampler->edits_slab = found ? slab : -1;
    return found;
}

bool field_sample_plane(FieldSampler *sampler, int z, const Slab *slab, float *plane, Error *err)
{
    const Field *field = sampler->field;
    Run rows = slab ? slab->rows : (Run){0, sampler->region.samples[1]};
    assert(z >= 0 && z < sampler->region.samples[2] && rows.first >= 0 && rows.end <= sampler->region.samples[1]);
    for (int row = rows.first; row < rows.end && sampler->failure.kind == ERROR_NONE;) {
        int next = MIN(row - row % BRICK_ROWS + MAX(sampler->tile_rows, BRICK_ROWS), rows.end);
        assert(next - row <= sampler->tile_rows); // The scratch tiles hold no more.
        WIDEST(field_sample_rows)(sampler, z, (Run){row, next}, slab, plane);
        row = next;
    }
    if (!field_find_edits(sampler, z / SLAB_PLANES, err))
        return false;
    for (size_t i = 0; i < sampler->edits.count; i++) {
        const Edit *edit = sampler->edits.at[i].edit;
        size_t samples = SIMD(edit_apply)(edit, field->level, &sampler->region, z, rows, plane);
        if (!field_sampler_spend(sampler, WORK_PER_EDIT + samples))
            break;
    }
    return field_sampler_check(sampler, err);
}
