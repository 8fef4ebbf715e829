#include "geometry/morph/histogram.h"

// Returns how many of the values are above the bins.
ALWAYS_INLINE int count_lanes(FieldCounts *counts, float range, F32x8 values)
{
    F32x8 bins = (values + range) * (0.5f * HISTOGRAM_BINS / range);
    unsigned above = i32x8_bits(WHERE(bins, >=, HISTOGRAM_BINS));
    for (unsigned within = i32x8_bits(WHERE(bins, >=, 0)) & ~above; within; within &= within - 1)
        counts->bins[(int)bins[__builtin_ctz(within)]]++;
    return __builtin_popcount(above);
}

void SIMD(histogram_add)(const FieldHistogram *histogram, int worker, const float *values, size_t count)
{
    assert(worker < histogram->workers);
    FieldCounts *counts = &histogram->counts[worker];
    float range = histogram->range;
    size_t above = 0, whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        above += (size_t)count_lanes(counts, range, f32x8_load(values + i));
    F32x8 rest = f32x8_all(-INFINITY);
    for (size_t i = whole; i < count; i++)
        rest[i - whole] = values[i];
    counts->above += above + (size_t)count_lanes(counts, range, rest);
}
