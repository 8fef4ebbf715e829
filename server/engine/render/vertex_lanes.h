// A vector of vertices at a time, for the *.simd.c files that walk a mesh.
#pragma once

#include "render/lanes.h"

// A vector of xyz triples from `first` on, of `count` in all. Past the end, the last one repeats.
ALWAYS_INLINE Real3 real3_load(const float *triples, size_t first, size_t count)
{
    if (first + WIDE_LANES > count) {
        I32xN at = f32xn_to_int(real_min(f32xn_from_int(WIDE_INDICES), real((float)(count - 1 - first)))) * 3;
        triples += 3 * first;
        return real3(f32xn_gather(triples, at), f32xn_gather(triples + 1, at), f32xn_gather(triples + 2, at));
    }
    F32x8 x[WIDE_PARTS], y[WIDE_PARTS], z[WIDE_PARTS];
    EACH_PART (i)
        f32x8_load_xyz(triples + 3 * (first + i * LANES), &x[i], &y[i], &z[i]);
    return real3(f32xn_from_parts(x), f32xn_from_parts(y), f32xn_from_parts(z));
}

ALWAYS_INLINE Real real3_along(Real3 v, const float *direction)
{
    return v.x * direction[0] + v.y * direction[1] + v.z * direction[2];
}
