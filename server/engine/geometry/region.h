// Where a field is sampled or bounded.
#pragma once

#include "base/arena.h"
#include "base/simd.h"
#include "base/vec.h"

// A regular grid of whole world cells.
typedef struct Region {
    int64_t origin[3];
    int samples[3];
    int step; // A power of two.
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

static inline size_t region_plane_size(const Region *region)
{
    return (size_t)region_width(region) * (size_t)region->samples[1];
}

// Some samples along one axis.
typedef struct Run {
    int first, end;
} Run;

// Those of `among` that lie between two coordinates.
static inline Run region_run(const Region *region, int axis, double low, double high, Run among)
{
    double origin = (double)region->origin[axis], per_cell = 1.0 / region->step;
    double first = ceil((low - origin) * per_cell), end = floor((high - origin) * per_cell) + 1;
    return (Run){(int)CLAMP(first, among.first, among.end), (int)CLAMP(end, among.first, among.end)};
}

// The x at which each of some vectors of a row starts.
typedef struct Columns {
    ptrdiff_t *starts;
    int count;
} Columns;

// All of the region's. They live in `arena`.
MUST_USE static inline bool region_columns(const Region *region, Columns *out, Arena *arena, Error *err)
{
    out->count = region_width(region) / LANES;
    out->starts = arena_alloc(arena, (size_t)out->count, sizeof *out->starts, err);
    for (int i = 0; out->starts && i < out->count; i++)
        out->starts[i] = i * LANES;
    return out->starts;
}

// Some columns of some rows of one plane of a region. Its values lie in rows of the full width, with gaps.
typedef struct RowTile {
    int z, first_row, row_count, width;
    Columns columns;
} RowTile;

// A value for each sample of a tile.
typedef struct TileRows {
    const float *values;
    ptrdiff_t stride; // 0 where all rows are the same.
} TileRows;

typedef struct Interval {
    float low, high;
} Interval;

// One for each lane.
typedef struct Intervals {
    F32x8 low, high;
} Intervals;

ALWAYS_INLINE Intervals intervals_all(Interval interval)
{
    return (Intervals){f32x8_all(interval.low), f32x8_all(interval.high)};
}

ALWAYS_INLINE Intervals intervals_abs(Intervals of)
{
    return (Intervals){f32x8_max(f32x8_max(of.low, -of.high), f32x8_all(0)), f32x8_max(of.high, -of.low)};
}

// How far each of eight whole coordinates lies past `center`, rounded once.
ALWAYS_INLINE F32x8 offsets_from(double center, double first, double step)
{
    return __builtin_convertvector(f64x8_steps(first, step) - center, F32x8);
}
