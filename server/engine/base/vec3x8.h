// Eight points or directions, one in each lane, for *.simd.c files.
#pragma once

#include "base/simd.h"

typedef struct Vec3x8 {
    F32x8 x, y, z;
} Vec3x8;

ALWAYS_INLINE Vec3x8 vec3x8_all(F32x4 v)
{
    return (Vec3x8){f32x8_all(v[0]), f32x8_all(v[1]), f32x8_all(v[2])};
}

ALWAYS_INLINE Vec3x8 vec3x8_sub(Vec3x8 a, Vec3x8 b)
{
    return (Vec3x8){a.x - b.x, a.y - b.y, a.z - b.z};
}

ALWAYS_INLINE F32x8 vec3x8_dot(Vec3x8 a, Vec3x8 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

ALWAYS_INLINE Vec3x8 vec3x8_cross(Vec3x8 a, Vec3x8 b)
{
    return (Vec3x8){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

ALWAYS_INLINE Vec3x8 vec3x8_add_scaled(Vec3x8 a, Vec3x8 b, F32x8 factor)
{
    return (Vec3x8){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

ALWAYS_INLINE Vec3x8 vec3x8_scale(Vec3x8 v, F32x8 factor)
{
    return (Vec3x8){v.x * factor, v.y * factor, v.z * factor};
}
