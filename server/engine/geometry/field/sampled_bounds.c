// Two kinds of node are bounded by sampling, where no warp moves them: a flat branch, whose one row a plane is simply
// sampled, and smooth noise, which is sampled coarsely and whose curvature bounds the error in between.
#include "geometry/field/sampled_bounds.h"

// Coarse samples start STENCIL_REACH before the region's, so some lie at both ends of a brick and what is around it.
enum { COARSENESS = 2 * STENCIL_REACH };
_Static_assert(SLAB_PLANES == 2 * COARSENESS, "two pairs of coarse planes enclose a slab");

// Each such noise holds four coarse planes, so the rest of a large graph's make do with interval bounds.
enum { MOST_NOISES = 16 };
enum { COARSE_TILE_SAMPLES = 16384 };
#define NOISE_CACHE_BYTES (4 * MIB)

typedef struct BoundedNode {
    const FieldNode *node;
    Noise smooth; // The octaves that are sampled.
    float error_bound;
    NoiseSampler *sampler; // NULL for a flat branch.
    Extremes halves[2];    // Of a noise, over each pair of coarse planes. A slab shares one with each neighbour.
    Intervals *bounds;     // For each group of eight bricks in a row.
    struct BoundedNode *next;
} BoundedNode;

struct SampledBounds {
    FieldSampler *sampler;
    Run rows;
    Region coarse;
    Columns coarse_columns;
    BoundedNode *list;
    int noise_count;
    size_t cache_bytes;             // Still to be had.
    const Intervals **known_bounds; // As in BoxRow.
    float *plane;                   // Of coarse samples.
    Extremes row;
    int half_indices[2];
};

static bool make_extremes(size_t count, Extremes *out, Arena *arena, Error *err)
{
    *out = (Extremes){arena_alloc(arena, count, sizeof(float), err), arena_alloc(arena, count, sizeof(float), err)};
    return out->lows && out->highs;
}

static bool add_node(SampledBounds *sampled, BoundedNode fresh, Arena *arena, Error *err)
{
    size_t group_count = (size_t)howmany(sampled->sampler->all_columns.count, LANES);
    BoundedNode *bounded = arena_alloc(arena, 1, sizeof *bounded, err);
    fresh.bounds = arena_alloc(arena, group_count, sizeof(Intervals), err);
    if (!bounded || !fresh.bounds)
        return false;
    fresh.next = sampled->list;
    *bounded = fresh;
    sampled->list = bounded;
    if (bounded->node->flat)
        return true;
    sampled->noise_count++;
    bounded->sampler = noise_sampler_create(&bounded->smooth, &sampled->coarse, &sampled->cache_bytes, arena, err);
    return bounded->sampler && make_extremes(region_plane_size(&sampled->coarse), &bounded->halves[0], arena, err) &&
           make_extremes(region_plane_size(&sampled->coarse), &bounded->halves[1], arena, err);
}

static bool choose_nodes(SampledBounds *sampled, const FieldNode *node, Arena *arena, Error *err)
{
    BoundedNode bounded = {.node = node};
    if (node->noise && !node->flat && sampled->noise_count < MOST_NOISES)
        bounded.smooth = noise_smooth_part(node->noise, sampled->coarse.step, &bounded.error_bound);
    if (bounded.smooth.octave_count > 0 || (node->flat && node->op != FIELD_CONSTANT))
        return add_node(sampled, bounded, arena, err);
    for (const FieldNode *input = node->input; input && (input->next || node->op != FIELD_WARP); input = input->next) {
        if (!choose_nodes(sampled, input, arena, err))
            return false;
    }
    return true;
}

static Region coarse_region(const Region *region)
{
    Region coarse = {.step = region->step * COARSENESS};
    for (int axis = 0; axis < 3; axis++) {
        coarse.origin[axis] = region->origin[axis] - STENCIL_REACH * region->step;
        coarse.samples[axis] = howmany(region->samples[axis] - 1 + STENCIL_REACH, COARSENESS) + 1;
    }
    coarse.samples[2] = 2 * howmany(region->samples[2], SLAB_PLANES) + 2;
    return coarse;
}

SampledBounds *sampled_bounds_create(FieldSampler *sampler, Run rows, Arena *arena, Error *err)
{
    SampledBounds *sampled = arena_alloc(arena, 1, sizeof *sampled, err);
    if (!sampled)
        return NULL;
    *sampled = (SampledBounds){sampler, rows, coarse_region(&sampler->region), .cache_bytes = NOISE_CACHE_BYTES,
                               .half_indices = {-1, -1}};
    size_t node_count = (size_t)sampler->field->node_count;
    sampled->known_bounds = arena_alloc(arena, node_count, sizeof(Intervals *), err);
    sampled->plane = arena_alloc(arena, region_plane_size(&sampled->coarse), sizeof(float), err);
    if (!sampled->known_bounds || !sampled->plane ||
        !make_extremes((size_t)region_width(&sampler->region), &sampled->row, arena, err) ||
        !region_columns(&sampled->coarse, &sampled->coarse_columns, arena, err))
        return NULL;
    memset(sampled->known_bounds, 0, node_count * sizeof(Intervals *));
    return choose_nodes(sampled, sampler->field->root, arena, err) ? sampled : NULL;
}

size_t sampled_bounds_bytes(const Field *field, const Region *region)
{
    Region coarse = coarse_region(region);
    size_t plane = region_plane_size(&coarse) * sizeof(float);
    size_t noise = 4 * plane + noise_sampler_bytes(&(Noise){.octave_count = NOISE_MOST_OCTAVES}, &coarse);
    return plane + (size_t)MIN(field->node_count, MOST_NOISES) * noise + NOISE_CACHE_BYTES;
}

static Extremes extremes_from(Extremes extremes, size_t start)
{
    return (Extremes){extremes.lows + start, extremes.highs + start};
}

static void clear_extremes(Extremes extremes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        extremes.lows[i] = INFINITY;
        extremes.highs[i] = -INFINITY;
    }
}

// The coarse samples that enclose a run of samples and those within STENCIL_REACH of it.
static Run coarse_around(const SampledBounds *sampled, int axis, Run run)
{
    return (Run){run.first / COARSENESS, MIN(howmany(run.end, COARSENESS) + 2, sampled->coarse.samples[axis])};
}

// From `row`.
static void bound_columns(const SampledBounds *sampled, const BoundedNode *bounded)
{
    const float *lows = sampled->row.lows, *highs = sampled->row.highs;
    for (int column = 0, last = sampled->sampler->all_columns.count - 1; column < roundup(last + 1, LANES); column++) {
        Run own = {MIN(column, last) * LANES, (MIN(column, last) + 1) * LANES};
        Run near =
            bounded->sampler ? coarse_around(sampled, 0, own) : stencil_around(&sampled->sampler->region, 0, own);
        Interval range = {lows[near.first], highs[near.first]};
        for (int x = near.first + 1; x < near.end; x++)
            range = (Interval){MIN(range.low, lows[x]), MAX(range.high, highs[x])};
        bounded->bounds[column / LANES].low[column % LANES] = range.low - bounded->error_bound;
        bounded->bounds[column / LANES].high[column % LANES] = range.high + bounded->error_bound;
    }
}

static void bound_flat(const SampledBounds *sampled, const BoundedNode *bounded, int slab)
{
    size_t width = (size_t)region_width(&sampled->sampler->region);
    Run planes = stencil_around(&sampled->sampler->region, 2, (Run){slab * SLAB_PLANES, (slab + 1) * SLAB_PLANES});
    clear_extremes(sampled->row, width);
    for (int z = planes.first; z < planes.end; z++) {
        float *row = (float *)WIDEST(field_sample_flat)(sampled->sampler, bounded->node, z);
        SIMD(extremes_widen)(sampled->row, (Extremes){row, row}, width);
    }
    bound_columns(sampled, bounded);
}

static void sample_half(const SampledBounds *sampled, const BoundedNode *bounded, int half)
{
    Run rows = coarse_around(sampled, 1, sampled->rows);
    int width = region_width(&sampled->coarse), tile_rows = howmany(COARSE_TILE_SAMPLES, width);
    for (int row = rows.first; row < rows.end; row += tile_rows) {
        RowTile tile = {0, row, MIN(tile_rows, rows.end - row), width, sampled->coarse_columns};
        size_t count = (size_t)tile.row_count * (size_t)width;
        Extremes extremes = extremes_from(bounded->halves[half % 2], (size_t)row * (size_t)width);
        clear_extremes(extremes, count);
        for (tile.z = 2 * half; tile.z < 2 * half + 2; tile.z++) {
            if (!field_sampler_spend(sampled->sampler, count * (size_t)bounded->smooth.octave_count))
                return;
            memset(sampled->plane, 0, count * sizeof(float));
            SIMD(noise_add)(bounded->sampler, tile, NULL, sampled->plane);
            SIMD(extremes_widen)(extremes, (Extremes){sampled->plane, sampled->plane}, count);
        }
    }
}

bool sampled_bounds_slab(SampledBounds *sampled, int slab, Error *err)
{
    for (const BoundedNode *bounded = sampled->list; bounded; bounded = bounded->next) {
        if (!bounded->sampler)
            bound_flat(sampled, bounded, slab);
        for (int half = slab; half < slab + 2 && bounded->sampler; half++) {
            if (sampled->half_indices[half % 2] != half)
                sample_half(sampled, bounded, half);
        }
        if (!field_sampler_check(sampled->sampler, err))
            return false;
    }
    for (int half = slab; half < slab + 2; half++)
        sampled->half_indices[half % 2] = half;
    return true;
}

static void bound_noise(const SampledBounds *sampled, const BoundedNode *bounded, Run rows)
{
    size_t width = (size_t)region_width(&sampled->coarse);
    clear_extremes(sampled->row, width);
    for (size_t row = (size_t)rows.first; row < (size_t)rows.end; row++) {
        for (int half = 0; half < 2; half++)
            SIMD(extremes_widen)(sampled->row, extremes_from(bounded->halves[half], row * width), width);
    }
    bound_columns(sampled, bounded);
}

void sampled_bounds_rows(SampledBounds *sampled, Run rows)
{
    for (const BoundedNode *bounded = sampled->list; bounded; bounded = bounded->next) {
        if (bounded->sampler)
            bound_noise(sampled, bounded, coarse_around(sampled, 1, rows));
    }
}

const Intervals *const *sampled_bounds_columns(SampledBounds *sampled, int column)
{
    for (const BoundedNode *bounded = sampled->list; bounded; bounded = bounded->next)
        sampled->known_bounds[bounded->node->index] = &bounded->bounds[column / LANES];
    return sampled->known_bounds;
}
