// Colours in linear light, in which glTF blends them. Reentrant.
#pragma once

#include "base/image.h"
#include "base/simd.h"

enum { LINEAR_LEVELS = 8192 }; // Enough that every sRGB byte comes back as it was.

typedef struct SrgbTables {
    float to_linear[256];
    uint8_t from_linear[LINEAR_LEVELS + 1];
} SrgbTables;

const SrgbTables *srgb_tables(void);

// Red, green, blue and alpha, from 0 to 1.
ALWAYS_INLINE F32x4 color_to_linear(const SrgbTables *tables, Color color)
{
    return (F32x4){tables->to_linear[color.red], tables->to_linear[color.green], tables->to_linear[color.blue],
                   color.alpha * (1.0f / 255)};
}

ALWAYS_INLINE Color color_from_linear(const SrgbTables *tables, F32x4 linear)
{
    I32x4 at =
        __builtin_convertvector(linear * (F32x4){LINEAR_LEVELS, LINEAR_LEVELS, LINEAR_LEVELS, 255} + 0.5f, I32x4);
    const uint8_t *bytes = tables->from_linear;
    return (Color){bytes[CLAMP(at[0], 0, LINEAR_LEVELS)], bytes[CLAMP(at[1], 0, LINEAR_LEVELS)],
                   bytes[CLAMP(at[2], 0, LINEAR_LEVELS)], (uint8_t)CLAMP(at[3], 0, 255)};
}
