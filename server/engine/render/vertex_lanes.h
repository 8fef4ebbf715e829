// Eight vertices at a time, for the *.simd.c files that walk a mesh.
#pragma once

#include "render/lanes.h"

// The numbers of eight items from `first` on. Past the end, the last one repeats.
ALWAYS_INLINE I32x8 lanes_from(size_t first, size_t count)
{
    I32x8 at = LANE_INDICES + (int32_t)first, last = i32x8_all((int32_t)count - 1);
    return i32x8_select(WHERE(at, <, last), at, last);
}

// Eight xyz triples from `first` on, of `count` in all.
ALWAYS_INLINE Real3 real3_load(const float *triples, size_t first, size_t count)
{
    if (first + LANES > count) {
        I32x8 at = lanes_from(first, count) * 3;
        return real3(f32x8_gather(triples, at), f32x8_gather(triples + 1, at), f32x8_gather(triples + 2, at));
    }
    Real3 loaded;
    f32x8_load_xyz(triples + 3 * first, &loaded.x, &loaded.y, &loaded.z);
    return loaded;
}

ALWAYS_INLINE Real real3_along(Real3 v, const float *direction)
{
    return v.x * direction[0] + v.y * direction[1] + v.z * direction[2];
}
