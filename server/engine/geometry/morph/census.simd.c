#include "geometry/morph/census.h"

ALWAYS_INLINE int count_lanes(Census *census, float range, F32x8 values)
{
    F32x8 bins = (values + range) * (0.5f * CENSUS_BINS / range);
    unsigned above = i32x8_bits(WHERE(bins, >=, CENSUS_BINS));
    for (unsigned within = i32x8_bits(WHERE(bins, >=, 0)) & ~above; within; within &= within - 1)
        census->bins[(int)bins[__builtin_ctz(within)]]++;
    return __builtin_popcount(above);
}

void SIMD(census_count)(Census *census, CensusScale scale, const float *values, size_t count)
{
    size_t above = 0, whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        above += (size_t)count_lanes(census, scale.range, f32x8_load(values + i));
    F32x8 rest = f32x8_all(-INFINITY);
    for (size_t i = whole; i < count; i++)
        rest[i - whole] = values[i];
    census->above += above + (size_t)count_lanes(census, scale.range, rest);
}
