// Two kinds of node are measured, where no warp moves them: a flat branch, whose one row a plane is simply sampled,
// and smooth noise, which is sampled coarsely and cannot stray far between.
#include "geometry/field/field_gauges.h"

#include "base/compute.h"

// Coarse samples start STENCIL_REACH before the region's, so some lie at both ends of a brick and what is around it.
enum { COARSENESS = 2 * STENCIL_REACH };
_Static_assert(SLAB_PLANES == 2 * COARSENESS, "two pairs of coarse planes enclose a slab");

// Each measured noise holds four coarse planes, so the rest of a large graph's make do with interval bounds.
enum { MOST_NOISES = 16 };
#define NOISE_CACHE_BYTES (4 * MIB)

typedef struct Gauge {
    const FieldNode *node;
    Noise smooth; // The octaves that are sampled.
    float stray;
    NoiseSampler *sampler; // NULL for a flat branch.
    Extremes halves[2];    // Of a noise, over each pair of coarse planes. A slab shares one with each neighbour.
    Intervals *bounds;     // For each group of eight bricks in a row.
    struct Gauge *next;
} Gauge;

struct FieldGauges {
    FieldSampler *sampler;
    Run rows;
    Region coarse;
    Columns coarse_columns;
    Gauge *list;
    int noise_count;
    size_t cache_bytes;         // Still to be had.
    const Intervals **measured; // As in BoxRow.
    float *plane;               // Of coarse samples.
    Extremes row;
    int half_indices[2];
};

static bool make_extremes(size_t count, Extremes *out, Arena *arena, Error *err)
{
    return (out->lows = arena_alloc(arena, count, sizeof(float), err)) &&
           (out->highs = arena_alloc(arena, count, sizeof(float), err));
}

static bool add_gauge(FieldGauges *gauges, Gauge fresh, Arena *arena, Error *err)
{
    size_t group_count = (size_t)howmany(gauges->sampler->all_columns.count, LANES);
    Gauge *gauge = arena_alloc(arena, 1, sizeof *gauge, err);
    if (!gauge || !(fresh.bounds = arena_alloc(arena, group_count, sizeof(Intervals), err)))
        return false;
    fresh.next = gauges->list;
    *(gauges->list = gauge) = fresh;
    gauges->noise_count += !fresh.node->flat;
    return fresh.node->flat ||
           (make_extremes(region_plane_size(&gauges->coarse), &gauge->halves[0], arena, err) &&
            make_extremes(region_plane_size(&gauges->coarse), &gauge->halves[1], arena, err) &&
            (gauge->sampler = noise_sampler_create(&gauge->smooth, &gauges->coarse, &gauges->cache_bytes, arena, err)));
}

static bool place_gauges(FieldGauges *gauges, const FieldNode *node, Arena *arena, Error *err)
{
    Gauge gauge = {.node = node};
    if (node->noise && !node->flat && gauges->noise_count < MOST_NOISES)
        gauge.smooth = noise_smooth_part(node->noise, gauges->coarse.step, &gauge.stray);
    if (gauge.smooth.octave_count > 0 || (node->flat && node->op != FIELD_CONSTANT))
        return add_gauge(gauges, gauge, arena, err);
    for (const FieldNode *input = node->input; input && (input->next || node->op != FIELD_WARP); input = input->next) {
        if (!place_gauges(gauges, input, arena, err))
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

FieldGauges *field_gauges_create(FieldSampler *sampler, Run rows, Arena *arena, Error *err)
{
    FieldGauges *gauges = arena_alloc(arena, 1, sizeof *gauges, err);
    if (!gauges)
        return NULL;
    *gauges = (FieldGauges){sampler, rows, coarse_region(&sampler->region), .cache_bytes = NOISE_CACHE_BYTES,
                            .half_indices = {-1, -1}};
    size_t node_count = (size_t)sampler->field->node_count;
    if (!(gauges->measured = arena_alloc(arena, node_count, sizeof(Intervals *), err)) ||
        !(gauges->plane = arena_alloc(arena, region_plane_size(&gauges->coarse), sizeof(float), err)) ||
        !make_extremes((size_t)region_width(&sampler->region), &gauges->row, arena, err) ||
        !region_columns(&gauges->coarse, &gauges->coarse_columns, arena, err))
        return NULL;
    memset(gauges->measured, 0, node_count * sizeof(Intervals *));
    return place_gauges(gauges, sampler->field->root, arena, err) ? gauges : NULL;
}

size_t field_gauges_bytes(const Field *field, const Region *region)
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
static Run coarse_around(const FieldGauges *gauges, int axis, Run run)
{
    return (Run){run.first / COARSENESS, MIN(howmany(run.end, COARSENESS) + 2, gauges->coarse.samples[axis])};
}

// From `row`.
static void bound_columns(const FieldGauges *gauges, const Gauge *gauge)
{
    const float *lows = gauges->row.lows, *highs = gauges->row.highs;
    for (int column = 0, last = gauges->sampler->all_columns.count - 1; column < roundup(last + 1, LANES); column++) {
        Run own = {MIN(column, last) * LANES, (MIN(column, last) + 1) * LANES};
        Run near = gauge->sampler ? coarse_around(gauges, 0, own) : stencil_around(&gauges->sampler->region, 0, own);
        Interval range = {lows[near.first], highs[near.first]};
        for (int x = near.first + 1; x < near.end; x++)
            range = (Interval){MIN(range.low, lows[x]), MAX(range.high, highs[x])};
        gauge->bounds[column / LANES].low[column % LANES] = range.low - gauge->stray;
        gauge->bounds[column / LANES].high[column % LANES] = range.high + gauge->stray;
    }
}

static void bound_flat(const FieldGauges *gauges, const Gauge *gauge, int slab)
{
    size_t width = (size_t)region_width(&gauges->sampler->region);
    Run planes = stencil_around(&gauges->sampler->region, 2, (Run){slab * SLAB_PLANES, (slab + 1) * SLAB_PLANES});
    clear_extremes(gauges->row, width);
    for (int z = planes.first; z < planes.end; z++) {
        float *row = (float *)SIMD(field_sample_flat)(gauges->sampler, gauge->node, z);
        SIMD(extremes_widen)(gauges->row, (Extremes){row, row}, width);
    }
    bound_columns(gauges, gauge);
}

static void measure_half(const FieldGauges *gauges, const Gauge *gauge, int half)
{
    Run rows = coarse_around(gauges, 1, gauges->rows);
    RowTile tile = {0, rows.first, rows.end - rows.first, region_width(&gauges->coarse), gauges->coarse_columns};
    size_t count = (size_t)tile.row_count * (size_t)tile.width;
    Extremes extremes = extremes_from(gauge->halves[half % 2], (size_t)tile.first_row * (size_t)tile.width);
    clear_extremes(extremes, count);
    for (tile.z = 2 * half; tile.z < 2 * half + 2; tile.z++) {
        memset(gauges->plane, 0, count * sizeof(float));
        SIMD(noise_add)(gauge->sampler, tile, NULL, gauges->plane);
        SIMD(extremes_widen)(extremes, (Extremes){gauges->plane, gauges->plane}, count);
    }
}

bool field_gauges_slab(FieldGauges *gauges, int slab, Error *err)
{
    for (const Gauge *gauge = gauges->list; gauge; gauge = gauge->next) {
        if (!gauge->sampler)
            bound_flat(gauges, gauge, slab);
        for (int half = slab; half < slab + 2 && gauge->sampler; half++) {
            if (gauges->half_indices[half % 2] != half)
                measure_half(gauges, gauge, half);
        }
        if (!task_continue(err))
            return false;
    }
    for (int half = slab; half < slab + 2; half++)
        gauges->half_indices[half % 2] = half;
    return true;
}

static void bound_noise(const FieldGauges *gauges, const Gauge *gauge, Run rows)
{
    size_t width = (size_t)region_width(&gauges->coarse);
    clear_extremes(gauges->row, width);
    for (size_t row = (size_t)rows.first; row < (size_t)rows.end; row++) {
        for (int half = 0; half < 2; half++)
            SIMD(extremes_widen)(gauges->row, extremes_from(gauge->halves[half], row * width), width);
    }
    bound_columns(gauges, gauge);
}

void field_gauges_rows(FieldGauges *gauges, Run rows)
{
    for (const Gauge *gauge = gauges->list; gauge; gauge = gauge->next) {
        if (gauge->sampler)
            bound_noise(gauges, gauge, coarse_around(gauges, 1, rows));
    }
}

const Intervals *const *field_gauges_columns(FieldGauges *gauges, int column)
{
    for (const Gauge *gauge = gauges->list; gauge; gauge = gauge->next)
        gauges->measured[gauge->node->index] = &gauge->bounds[column / LANES];
    return gauges->measured;
}
