// Bicubic Catmull-Rom interpolation, which passes through the pixels with no crease.
#include "geometry/field/heightmap.h"

typedef struct CubicTaps {
    I32x8 gap;        // From that pixel to the next.
    F32x8 weights[4]; // From the pixel before it.
} CubicTaps;

ALWAYS_INLINE F32x8 pixel_at(F32x8 offset, float scale, int count)
{
    return f32x8_clamp(offset * scale, 0, (float)(count - 1));
}

ALWAYS_INLINE I32x8 gap_at(F32x8 pixel, int count)
{
    return f32x8_to_int(f32x8_min(pixel, f32x8_all((float)(count - 2))));
}

// A pixel past either end is taken to go on from the last two in a straight line.
ALWAYS_INLINE CubicTaps cubic_taps(F32x8 pixel, int count)
{
    I32x8 gap = gap_at(pixel, count);
    F32x8 t = pixel - f32x8_from_int(gap), rest = 1 - t;
    F32x8 before = -0.5f * t * rest * rest, after = -0.5f * t * t * rest, rise = t * t * (3 - 2 * t);
    F32x8 first = (F32x8)((I32x8)before & WHERE(gap, ==, 0)), last = (F32x8)((I32x8)after & WHERE(gap, ==, count - 2));
    return (CubicTaps){
        gap, {before - first, 1 - rise - after + (2 * first - last), rise - before + (2 * last - first), after - last}};
}

void SIMD(heightmap_sample)(const Heightmap *map, const float scale[3], const F32x8 offset[3], F32x8 *out)
{
    CubicTaps x = cubic_taps(pixel_at(offset[0], scale[0], map->width), map->width);
    CubicTaps z = cubic_taps(pixel_at(offset[2], scale[2], map->height), map->height);
    F32x8 sum = {0};
    for (int row = 0; row < 4; row++) {
        if (!i32x8_bits(WHERE(z.weights[row], !=, 0.0f))) // As where a pixel is a cell.
            continue;
        int32_t at[LANES];
        I32x8 pairs[4], first = i32x8_clamp(z.gap + (row - 1), 0, map->height - 1) * map->width + x.gap;
        i32x8_store(at, first * (int32_t)sizeof(uint16_t));
        i32x8_gather_words((const char *)map->pixels, at, 2, pairs);
        F32x8 along = {0};
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            along += x.weights[i] * f32x8_from_int((I32x8)((U32x8)pairs[i / 2] >> i % 2 * 16) & 0xFFFF);
        sum += z.weights[row] * along;
    }
    *out = f32x8_clamp(sum, 0, HEIGHTMAP_WHITE) * scale[1];
}

ALWAYS_INLINE I32x8 block_at(F32x8 offset, float scale, int count)
{
    return gap_at(pixel_at(offset, scale, count), count) / HEIGHTMAP_BLOCK;
}

void SIMD(heightmap_bounds)(const Heightmap *map, const float scale[3], const Intervals offset[3], int lanes,
                            Intervals *out)
{
    I32x8 west = block_at(offset[0].low, scale[0], map->width), east = block_at(offset[0].high, scale[0], map->width);
    I32x8 north = block_at(offset[2].low, scale[2], map->height);
    I32x8 south = block_at(offset[2].high, scale[2], map->height);
    Interval range = {0};
    EACH_LANE (lane) {
        if (lane < lanes)
            range =
                pyramid_range(&map->pyramid, (int[]){west[lane], 0, north[lane]}, (int[]){east[lane], 0, south[lane]});
        out->low[lane] = range.low * scale[1];
        out->high[lane] = range.high * scale[1];
    }
}
