#include "geometry/grid.h"

#include <float.h>

#include "base/compute.h"
#include "geometry/grid_extremes.h"

bool grid_alloc(const int samples[3], bool apron, Grid *out, Error *err)
{
    *out = (Grid){.samples = {samples[0], samples[1], samples[2]}, .apron = apron};
    for (int axis = 0; axis < 3; axis++)
        out->axes[axis].at[axis] = 1;
    out->values = mem_alloc((size_t)grid_stride(out, 3), sizeof(float), err);
    if (!out->values)
        *out = (Grid){0};
    return out->values != NULL;
}

void grid_free(Grid *grid)
{
    if (!grid->borrowed)
        mem_free(grid->values);
    *grid = (Grid){0};
}

Box grid_bounds(const Grid *grid)
{
    Box box = {grid->origin, grid->origin};
    for (int axis = 0; axis < 3; axis++)
        box = box_join(box, box_move(box, vec3_scale(grid->axes[axis], grid->samples[axis] - 1)));
    return box;
}

static const SampleRange NO_SAMPLES = {.known = true, .lowest = INFINITY, .highest = -INFINITY};

static SampleRange range_join(SampleRange a, SampleRange b)
{
    return (SampleRange){true, a.has_non_finite || b.has_non_finite, MIN(a.lowest, b.lowest),
                         MAX(a.highest, b.highest)};
}

// Of the items from `first` up to `end`. The ends may be infinite.
static SampleRange range_of_extremes(Scalar type, const void *lows, const void *highs, size_t first, size_t end)
{
    WITH_SCALAR(type, {
        Number low = ((const Stored *)lows)[first], high = ((const Stored *)highs)[first];
        for (size_t i = first; i < end; i++) {
            low = MIN(low, ((const Stored *)lows)[i]);
            high = MAX(high, ((const Stored *)highs)[i]);
        }
        return (SampleRange){.known = true, .lowest = (double)low, .highest = (double)high};
    });
}

static SampleRange range_of_finite(Scalar type, const void *samples, size_t count)
{
    SampleRange range = NO_SAMPLES;
    for (size_t i = 0; i < count; i++) {
        double value = scalar_get(type, samples, (ptrdiff_t)i);
        if (isfinite(value))
            range = range_join(range, (SampleRange){.lowest = value, .highest = value});
        else
            range.has_non_finite = true;
    }
    return range;
}

enum { RANGE_STEP_SAMPLES = 1 << 18, RANGE_FOLD_SAMPLES = 512 };

typedef struct RangeSearch {
    const Grid *grid;
    SampleRange *ranges; // One for each step.
} RangeSearch;

// The samples are first folded onto a short run of extremes, which is done in whole vectors of their own type.
static bool find_step_range(void *context, Step step)
{
    const RangeSearch *search = context;
    Scalar type = search->grid->type;
    size_t first = step.index * RANGE_STEP_SAMPLES, size = scalar_size(type);
    size_t count = MIN((size_t)grid_stride(search->grid, 3) - first, RANGE_STEP_SAMPLES);
    const char *samples = (const char *)search->grid->data + first * size;
    _Alignas(32) double lows[RANGE_FOLD_SAMPLES], highs[RANGE_FOLD_SAMPLES];
    SIMD(extremes_add)(type, samples, MIN(count, RANGE_FOLD_SAMPLES), true, lows, highs);
    for (size_t at = RANGE_FOLD_SAMPLES; at < count; at += RANGE_FOLD_SAMPLES)
        SIMD(extremes_add)(type, samples + at * size, MIN(count - at, RANGE_FOLD_SAMPLES), false, lows, highs);
    SampleRange range = range_of_extremes(type, lows, highs, 0, MIN(count, RANGE_FOLD_SAMPLES));
    bool finite = isfinite(range.lowest) && isfinite(range.highest);
    search->ranges[step.index] = finite ? range : range_of_finite(type, samples, count);
    return true;
}

bool grid_find_range(Grid *grid, Error *err)
{
    if (grid->range.known)
        return true;
    size_t steps = howmany((size_t)grid_stride(grid, 3), RANGE_STEP_SAMPLES);
    RangeSearch search = {grid, mem_alloc(steps, sizeof(SampleRange), err)};
    bool found = search.ranges && parallel_for(steps, find_step_range, &search, err);
    SampleRange range = NO_SAMPLES;
    for (size_t i = 0; found && i < steps; i++)
        range = range_join(range, search.ranges[i]);
    mem_free(search.ranges);
    if (!found)
        return false;
    if (range.lowest > range.highest)
        return error_set(err, ERROR_UNREADABLE, "every sample of the volume is infinite or not a number");
    grid->range = range;
    return true;
}

bool grid_block_ranges(const Grid *grid, const int rows[2], const int planes[2], int cells, int count, SampleRange *out,
                       Error *err)
{
    assert(grid->range.known);
    size_t width = (size_t)grid->samples[0];
    double *lows = mem_alloc(2 * width, sizeof *lows, err);
    if (!lows)
        return false;
    double *highs = lows + width;
    for (int z = planes[0]; z <= planes[1]; z++) {
        for (int y = rows[0]; y <= rows[1]; y++)
            SIMD(extremes_add)(grid->type, grid_row(grid, y, z), width, z == planes[0] && y == rows[0], lows, highs);
    }
    for (size_t block = 0, x = 0; block < (size_t)count; block++, x += (size_t)cells) {
        out[block] = range_of_extremes(grid->type, lows, highs, x, MIN(x + (size_t)cells + 1, width));
        out[block].lowest = sample_range_clamp(&grid->range, out[block].lowest);
        out[block].highest = sample_range_clamp(&grid->range, out[block].highest);
    }
    mem_free(lows);
    return true;
}

void grid_read_floats(const Grid *grid, int y, int z, void *to)
{
    typedef float StoredFloat __attribute__((aligned(1), may_alias));
    StoredFloat *restrict floats = to;
    const void *row = grid_row(grid, y, z);
    int width = grid->samples[0];
    if (grid->range.has_non_finite || grid->type == SCALAR_DOUBLE) {
        assert(grid->range.known);
        for (int x = 0; x < width; x++)
            floats[x] =
                (float)CLAMP(sample_range_clamp(&grid->range, scalar_get(grid->type, row, x)), -FLT_MAX, FLT_MAX);
        return;
    }
    WITH_SCALAR(grid->type, {
        for (int x = 0; x < width; x++)
            floats[x] = (float)((const Stored *)row)[x];
    });
}
