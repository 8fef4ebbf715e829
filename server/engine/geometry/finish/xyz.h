// Points and directions in the first three lanes of a vector of floats.
#pragma once

#include "base/simd.h"

ALWAYS_INLINE F32x4 xyz_load(const float *triples, size_t index)
{
    return (F32x4){triples[3 * index], triples[3 * index + 1], triples[3 * index + 2], 0};
}

ALWAYS_INLINE void xyz_store(float *triples, size_t index, F32x4 v)
{
    memcpy(triples + 3 * index, &v, 3 * sizeof(float));
}

// With 0 in the last lane.
ALWAYS_INLINE F32x4 xyz_only(F32x4 v)
{
    return (F32x4)((I32x4)v & (I32x4){-1, -1, -1, 0});
}

// y, z, x.
ALWAYS_INLINE F32x4 xyz_rotate(F32x4 v)
{
    return __builtin_shufflevector(v, v, 1, 2, 0, 3);
}

ALWAYS_INLINE float xyz_dot(F32x4 a, F32x4 b)
{
    F32x4 products = a * b;
    return products[0] + products[1] + products[2];
}

ALWAYS_INLINE F32x4 xyz_cross(F32x4 a, F32x4 b)
{
    return xyz_rotate(a * xyz_rotate(b) - xyz_rotate(a) * b);
}
