// Perlin noise at a vector of places. It is linear in its corners' gradients, and its weights separate by axis. So it
// is blended one axis at a time: along x into a line, along z into a sheet, and along y into values.
#pragma once

#include "geometry/field/noise_lanes.h"

// For the lattice planes before and after a place: the weight of each, and that weight times the offset from it.
typedef struct Weights {
    F32xN share[2], moment[2];
} Weights;

// The noise along a lattice line, with its slopes across that line.
typedef struct Line {
    F32xN value, y_slope, z_slope;
} Line;

typedef struct Sheet {
    F32xN value, y_slope;
} Sheet;

ALWAYS_INLINE Weights weights_at(F32xN t)
{
    F32xN fade = t * t * t * (t * (t * 6 - 15) + 10);
    return (Weights){{1 - fade, fade}, {(1 - fade) * t, fade * (t - 1)}};
}

ALWAYS_INLINE F32xN blend(const F32xN weights[2], F32xN before, F32xN after)
{
    return weights[0] * before + weights[1] * after;
}

// What a corner adds to a line. Its gradient is one of the twelve directions to the middles of a cube's edges.
ALWAYS_INLINE Line corner_part(U32xN key, F32xN share, F32xN moment)
{
    U32xN hash = hash_key(key);
    WideMask no_z = i32xn_above((I32xN)hash, INT32_MAX / 3), has_x = i32xn_above((I32xN)hash, -(INT32_MAX / 3) - 1);
    return (Line){f32xn_times_unit(moment, hash << 10, has_x),
                  f32xn_times_unit(share, hash << 11, wide_mask_or(wide_mask_not(has_x), no_z)),
                  f32xn_times_unit(share, hash << 12, wide_mask_not(no_z))};
}

// `key` is that of the corner before each place.
ALWAYS_INLINE Line blend_x(U32xN key, const Weights *x)
{
    Line before = corner_part(key, x->share[0], x->moment[0]);
    Line after = corner_part(key + axis_multipliers[0], x->share[1], x->moment[1]);
    return (Line){before.value + after.value, before.y_slope + after.y_slope, before.z_slope + after.z_slope};
}

ALWAYS_INLINE Sheet blend_z(Line before, Line after, const Weights *z)
{
    return (Sheet){blend(z->share, before.value, after.value) + blend(z->moment, before.z_slope, after.z_slope),
                   blend(z->share, before.y_slope, after.y_slope)};
}

ALWAYS_INLINE F32xN blend_y(Sheet before, Sheet after, const Weights *y)
{
    return blend(y->share, before.value, after.value) + blend(y->moment, before.y_slope, after.y_slope);
}

// What the corners of some lattice cells add to their lines at a weight of 1, by y, z and x.
typedef struct Corners {
    Line at[2][2][2];
} Corners;

ALWAYS_INLINE void find_corners(U32xN key, Corners *out)
{
    F32xN one = f32xn_all(1);
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 8; i++) {
        uint32_t x = i & 1, z = i >> 1 & 1, y = i >> 2;
        out->at[y][z][x] =
            corner_part(key + (x * axis_multipliers[0] + y * axis_multipliers[1] + z * axis_multipliers[2]), one, one);
    }
}

// The parts are -1, 0 or 1, so this rounds just as blend_x() does.
ALWAYS_INLINE Line blend_corners(const Line ends[2], const Weights *x)
{
    return (Line){blend(x->moment, ends[0].value, ends[1].value), blend(x->share, ends[0].y_slope, ends[1].y_slope),
                  blend(x->share, ends[0].z_slope, ends[1].z_slope)};
}

ALWAYS_INLINE F32xN blend_cell(const Corners *corners, const Weights *x, const Weights *y, const Weights *z)
{
    Sheet sheets[2];
#pragma GCC unroll 2
    for (int dy = 0; dy < 2; dy++)
        sheets[dy] = blend_z(blend_corners(corners->at[dy][0], x), blend_corners(corners->at[dy][1], x), z);
    return blend_y(sheets[0], sheets[1], y);
}

ALWAYS_INLINE F32xN perlin_among(const Corners *corners, const LatticeCoordinates at[3])
{
    Weights x = weights_at(at[0].fraction), y = weights_at(at[1].fraction), z = weights_at(at[2].fraction);
    return blend_cell(corners, &x, &y, &z);
}

// Falls from 1 where the Perlin noise is zero.
ALWAYS_INLINE F32xN ridge(F32xN perlin)
{
    F32xN nearness = f32xn_max(1 - f32xn_abs(perlin), f32xn_all(0));
    return 2 * nearness * nearness - 1;
}
