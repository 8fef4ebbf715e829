#include "geometry/field_sampler.h"

// A tile and the rows of noise that it is made from should fit the first-level cache together.
enum { TILE_SAMPLES = 2560 };

// A warp holds its three shifts, and a node with several inputs holds one.
enum { TILES_PER_DEPTH = 3 };

#define NOISE_CACHE_BYTES (32 * MIB)

static int tile_rows_for(const Region *region)
{
    return MIN(MAX(TILE_SAMPLES / region_width(region) / LANES, 1) * LANES, region->samples[1]);
}

static size_t stack_rows(const Field *field, const Region *region)
{
    return (size_t)field->depth * TILES_PER_DEPTH * (size_t)tile_rows_for(region);
}

static bool set_up_node(FieldSampler *sampler, const FieldNode *node, size_t *cache_bytes, Arena *arena, Error *err)
{
    const Region *region = &sampler->region;
    int width = region_width(region);
    NodeSampler *own = &sampler->nodes[node->index];
    float *rows = arena_alloc(arena, 2 * (size_t)width, sizeof(float), err);
    if (!rows)
        return false;
    *own = (NodeSampler){.x_offsets = rows, .flat_row = rows + width, .flat_row_z = -1};
    for (int x = 0; x < width && !node->input && !node->noise; x++)
        own->x_offsets[x] = (float)(region_coordinate(region, 0, x) - node->center.x);

    Region rows_used = *region;
    rows_used.samples[1] = node->flat ? 1 : region->samples[1];
    if (node->noise && !(own->noise = noise_sampler_create(node->noise, &rows_used, cache_bytes, arena, err)))
        return false;
    for (const FieldNode *input = node->input; input; input = input->next) {
        if (!set_up_node(sampler, input, cache_bytes, arena, err))
            return false;
    }
    return true;
}

FieldSampler *field_sampler_create(const Field *field, const Region *region, Arena *arena, Error *err)
{
    FieldSampler *sampler = arena_alloc(arena, 1, sizeof *sampler, err);
    if (!sampler)
        return NULL;
    *sampler = (FieldSampler){.field = field, .region = *region, .tile_rows = tile_rows_for(region)};
    size_t row_bytes = (size_t)region_width(region) * sizeof(float), cache_bytes = NOISE_CACHE_BYTES;
    bool made = (sampler->nodes = arena_alloc(arena, (size_t)field->node_count, sizeof(NodeSampler), err)) &&
                (sampler->found_edits = arena_alloc(arena, field->edits.count, sizeof(uint32_t), err)) &&
                set_up_node(sampler, field->root, &cache_bytes, arena, err) &&
                (sampler->tiles = arena_alloc(arena, stack_rows(field, region), row_bytes, err));
    return made ? sampler : NULL;
}

static size_t node_bytes(const FieldNode *node, const Region *region)
{
    size_t bytes = 2 * (size_t)region_width(region) * sizeof(float);
    for (const FieldNode *input = node->input; input; input = input->next)
        bytes += node_bytes(input, region);
    return bytes + (node->noise ? noise_sampler_bytes(node->noise, region) : 0);
}

size_t field_sampler_bytes(const Field *field, const Region *region)
{
    // An octave's cache holds at most twelve rows for each row of the plane, and most hold far fewer.
    size_t row_bytes = (size_t)region_width(region) * sizeof(float);
    size_t caches = MIN(NOISE_CACHE_BYTES, 12 * row_bytes * (size_t)region->samples[1] * (size_t)field->node_count);
    return node_bytes(field->root, region) + stack_rows(field, region) * row_bytes + caches;
}
