// IEEE 754 binary16, which not every compiler has as a type.
#pragma once

#include <math.h>

#include "base/macros.h"

ALWAYS_INLINE float half_to_float(uint16_t half)
{
    // Placed as a float's, the bits are right but for the exponent's bias, even if they are subnormal.
    union {
        uint32_t bits;
        float value;
    } magnitude = {(uint32_t)(half & 0x7FFF) << 13};
    float value = magnitude.value * 0x1p112f;
    if (value >= 0x1p16f)
        value = half & 0x3FF ? NAN : INFINITY;
    return half & 0x8000 ? -value : value;
}
