#include "geometry/field/field_gauges.h"

void SIMD(extremes_widen)(Extremes extremes, Extremes others, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        f32x8_store(extremes.lows + i, f32x8_min(f32x8_load(extremes.lows + i), f32x8_load(others.lows + i)));
        f32x8_store(extremes.highs + i, f32x8_max(f32x8_load(extremes.highs + i), f32x8_load(others.highs + i)));
    }
}
