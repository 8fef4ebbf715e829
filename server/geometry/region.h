// Where a field is sampled or bounded.
#pragma once

#include "base/simd.h"
#include "base/vec.h"

// A regular grid of whole world cells.
typedef struct Region {
    int64_t origin[3];
    int samples[3];
    int step;
} Region;

static inline double region_coordinate(const Region *region, int axis, int sample)
{
    return (double)(region->origin[axis] + (int64_t)sample * region->step);
}

// The box from one sample to another.
static inline Box region_box(const Region *region, const int first[3], const int last[3])
{
    Box box;
    for (int axis = 0; axis < 3; axis++) {
        box.low.at[axis] = region_coordinate(region, axis, first[axis]);
        box.high.at[axis] = region_coordinate(region, axis, last[axis]);
    }
    return box;
}

static inline Box region_bounds(const Region *region)
{
    const int *samples = region->samples;
    return region_box(region, (int[]){0, 0, 0}, (int[]){samples[0] - 1, samples[1] - 1, samples[2] - 1});
}

// With one more sample beyond each side.
static inline Region region_with_apron(Region region)
{
    for (int axis = 0; axis < 3; axis++) {
        region.origin[axis] -= region.step;
        region.samples[axis] += 2;
    }
    return region;
}

// Rows are padded to whole vectors, and the padding is sampled like the rest.
static inline int region_width(const Region *region)
{
    return roundup(region->samples[0], LANES);
}

// Some rows of one plane of a region.
typedef struct RowTile {
    int z, first_row, row_count, width;
} RowTile;

// A value for each sample of a tile.
typedef struct Rows {
    const float *values;
    ptrdiff_t stride; // 0 where all rows are the same.
} Rows;

ALWAYS_INLINE F32x8 rows_load(Rows rows, int row, int x)
{
    return f32x8_load(rows.values + row * rows.stride + x);
}

typedef struct Interval {
    float low, high;
} Interval;

// A box of points, each of which a warp may have shifted.
typedef struct Reach {
    Box box;
    bool warped;
    Interval shift[3];
    const Interval *measured; // NULL, or by node: known bounds on its samples here, and empty where there are none.
} Reach;

// Lane i stands for the corner that is high along each axis whose bit is set in i.
ALWAYS_INLINE I32x8 corner_is_high(int axis)
{
    return (LANE_INDICES & 1 << axis) != 0;
}

ALWAYS_INLINE F32x8 interval_at_corners(Interval interval, int axis)
{
    return f32x8_select(corner_is_high(axis), f32x8_all(interval.high), f32x8_all(interval.low));
}

ALWAYS_INLINE Interval interval_of_lanes(F32x8 lanes)
{
    Interval interval = {lanes[0], lanes[0]};
    EACH_LANE (lane)
        interval = (Interval){MIN(interval.low, lanes[lane]), MAX(interval.high, lanes[lane])};
    return interval;
}

ALWAYS_INLINE Interval interval_abs(Interval interval)
{
    return (Interval){MAX(0, MAX(interval.low, -interval.high)), MAX(interval.high, -interval.low)};
}
