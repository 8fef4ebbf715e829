#include "geometry/balls/spacing.h"

void SIMD(spacing_of_eight)(const Particles *particles, const int32_t *indices, float *squares)
{
    const float *positions = particles->positions;
    I32x8 at = 3 * i32x8_load(indices);
    F32x8 x = f32x8_gather(positions, at), y = f32x8_gather(positions + 1, at), z = f32x8_gather(positions + 2, at);
    F32x8 none = f32x8_all(INFINITY), first = none, second = none, third = none;
    for (const float *other = positions; other < positions + 3 * particles->count; other += 3) {
        F32x8 dx = x - other[0], dy = y - other[1], dz = z - other[2];
        F32x8 square = dx * dx + dy * dy + dz * dz;
        square = f32x8_select(WHERE(square, >, 0), square, none);
        third = f32x8_min(third, f32x8_max(second, square));
        second = f32x8_min(second, f32x8_max(first, square));
        first = f32x8_min(first, square);
    }
    first = f32x8_select(WHERE(first, <, none), first, f32x8_all(0));
    second = f32x8_select(WHERE(second, <, none), second, first);
    f32x8_store(squares, f32x8_select(WHERE(third, <, none), third, second));
}
