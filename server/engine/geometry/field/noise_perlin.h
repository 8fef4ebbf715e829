// Perlin noise at eight places. It is linear in its corners' gradients, and its weights separate by axis. So it is
// blended one axis at a time: along x into a line, along z into a sheet, and along y into values.
#pragma once

#include "geometry/field/noise_lanes.h"

// For the lattice planes before and after a place: the weight of each, and that weight times the offset from it.
typedef struct Weights {
    F32x8 share[2], moment[2];
} Weights;

// The noise along a lattice line, with its slopes across that line.
typedef struct Line {
    F32x8 value, y_slope, z_slope;
} Line;

typedef struct Sheet {
    F32x8 value, y_slope;
} Sheet;

ALWAYS_INLINE Weights weights_at(F32x8 t)
{
    F32x8 fade = t * t * t * (t * (t * 6 - 15) + 10);
    return (Weights){{1 - fade, fade}, {(1 - fade) * t, fade * (t - 1)}};
}

ALWAYS_INLINE F32x8 blend(const F32x8 weights[2], F32x8 before, F32x8 after)
{
    return weights[0] * before + weights[1] * after;
}

// The product with -1, 0 or 1.
ALWAYS_INLINE F32x8 times_unit(F32x8 weight, U32x8 sign_bit, I32x8 zero)
{
    return (F32x8)(((I32x8)weight ^ ((I32x8)sign_bit & INT32_MIN)) & ~zero);
}

// What a corner adds to a line. Its gradient is one of the twelve directions to the middles of a cube's edges.
ALWAYS_INLINE Line corner_part(U32x8 key, F32x8 share, F32x8 moment)
{
    U32x8 hash = hash_key(key);
    I32x8 no_z = WHERE((I32x8)hash, >, INT32_MAX / 3), no_x = WHERE(-(INT32_MAX / 3), >, (I32x8)hash);
    return (Line){times_unit(moment, hash << 10, no_x), times_unit(share, hash << 11, ~(no_x | no_z)),
                  times_unit(share, hash << 12, no_z)};
}

// `key` is that of the corner before each place.
ALWAYS_INLINE Line blend_x(U32x8 key, const Weights *x)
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

ALWAYS_INLINE F32x8 blend_y(Sheet before, Sheet after, const Weights *y)
{
    return blend(y->share, before.value, after.value) + blend(y->moment, before.y_slope, after.y_slope);
}

// What the corners of eight lattice cells add to their lines at a weight of 1, by y, z and x.
typedef struct Corners {
    Line at[2][2][2];
} Corners;

ALWAYS_INLINE void find_corners(U32x8 key, Corners *out)
{
    F32x8 one = f32x8_all(1);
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

ALWAYS_INLINE F32x8 blend_cell(const Corners *corners, const Weights *x, const Weights *y, const Weights *z)
{
    Sheet sheets[2];
#pragma GCC unroll 2
    for (int dy = 0; dy < 2; dy++)
        sheets[dy] = blend_z(blend_corners(corners->at[dy][0], x), blend_corners(corners->at[dy][1], x), z);
    return blend_y(sheets[0], sheets[1], y);
}

ALWAYS_INLINE F32x8 perlin_among(const Corners *corners, const LatticeCoordinates at[3])
{
    Weights x = weights_at(at[0].fraction), y = weights_at(at[1].fraction), z = weights_at(at[2].fraction);
    return blend_cell(corners, &x, &y, &z);
}
