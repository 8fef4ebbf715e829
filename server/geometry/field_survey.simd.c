#include "geometry/field_survey.h"

void SIMD(ranges_widen)(Ranges ranges, Ranges others, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        f32x8_store(ranges.lows + i, f32x8_min(f32x8_load(ranges.lows + i), f32x8_load(others.lows + i)));
        f32x8_store(ranges.highs + i, f32x8_max(f32x8_load(ranges.highs + i), f32x8_load(others.highs + i)));
    }
}
