#include "geometry/balls/spacing.h"

void SIMD(spacing_scan)(const float *positions, const int32_t *indices, size_t first, size_t end, NearestThree *nearest)
{
    I32x8 at = 3 * i32x8_load(indices);
    F32x8 x = f32x8_gather(positions, at), y = f32x8_gather(positions + 1, at), z = f32x8_gather(positions + 2, at);
    F32x8 closest = f32x8_load(nearest->squares[0]), second = f32x8_load(nearest->squares[1]);
    F32x8 third = f32x8_load(nearest->squares[2]);
    for (const float *other = positions + 3 * first; other < positions + 3 * end; other += 3) {
        F32x8 dx = x - other[0], dy = y - other[1], dz = z - other[2];
        F32x8 square = dx * dx + dy * dy + dz * dz;
        square = f32x8_select(WHERE(square, >, 0), square, f32x8_all(INFINITY));
        third = f32x8_min(third, f32x8_max(second, square));
        second = f32x8_min(second, f32x8_max(closest, square));
        closest = f32x8_min(closest, square);
    }
    f32x8_store(nearest->squares[0], closest);
    f32x8_store(nearest->squares[1], second);
    f32x8_store(nearest->squares[2], third);
}
