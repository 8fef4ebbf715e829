// Reading a grid of depths between its samples, at eight points at once.
#pragma once

#include "base/simd.h"
#include "geometry/grid.h"

ALWAYS_INLINE double load_pair(const float *values)
{
    double pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

// Neighbours along x are adjacent, so each lane fetches both with one load.
ALWAYS_INLINE F32x8 probe_along_x(const float *row, const int32_t at[LANES], F32x8 share)
{
    F32x8 a =
        (F32x8)(F64x4){load_pair(row + at[0]), load_pair(row + at[1]), load_pair(row + at[4]), load_pair(row + at[5])};
    F32x8 b =
        (F32x8)(F64x4){load_pair(row + at[2]), load_pair(row + at[3]), load_pair(row + at[6]), load_pair(row + at[7])};
    return f32x8_mix(__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14),
                     __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15), share);
}

// Trilinear, at points given by axis in samples. Beyond the grid, depth goes on falling with distance.
ALWAYS_INLINE F32x8 probe_depth(const Grid *depth, const F32x8 points[3])
{
    int32_t row = depth->samples[0], plane = row * depth->samples[1], at[LANES];
    F32x8 shares[3], beyond = {0};
    I32x8 cells[3];
    for (int axis = 0; axis < 3; axis++) {
        F32x8 within = f32x8_clamp(points[axis], 0, (float)depth->samples[axis] - 1.001f);
        cells[axis] = f32x8_to_int(within);
        shares[axis] = within - f32x8_from_int(cells[axis]);
        beyond += (points[axis] - within) * (points[axis] - within);
    }
    i32x8_store(at, cells[0] + cells[1] * row + cells[2] * plane);
    F32x8 sides[2];
    for (int side = 0; side < 2; side++) {
        const float *values = depth->values + side * plane;
        sides[side] =
            f32x8_mix(probe_along_x(values, at, shares[0]), probe_along_x(values + row, at, shares[0]), shares[1]);
    }
    return f32x8_mix(sides[0], sides[1], shares[2]) - f32x8_sqrt(beyond);
}
