#include "render/balls/backdrop.h"

#include "render/balls/ray_lanes.h"

ALWAYS_INLINE I32xN level_of(Real channel)
{
    return f32xn_to_int(real_fused(channel, real(UINT8_MAX), real(0.5F)));
}

ALWAYS_INLINE I32xN levels_of(Real3 color, float alpha)
{
    return level_of(color.x) | level_of(color.y) << 8 | level_of(color.z) << 16 |
           (I32xN)((Bits)level_of(real(alpha)) << 24);
}

void WIDE(backdrop_paint)(const RayScene *restrict scene, Rectangle area, Color *out, size_t stride)
{
    I32xN plain = scene->background.w > 0 ? levels_of(real3_all(scene->background), scene->background.w) : (I32xN){0};
    float across = 2 / (float)scene->width, down = 2 / (float)scene->height;
    for (int y = 0; y < area.height; y++, out += stride) {
        Real row = real((float)(area.y + y) + 0.5F), column = f32xn_from_int(WIDE_INDICES + area.x) + 0.5F;
        for (int x = 0; x < area.width; x += WIDE_LANES, column += (float)WIDE_LANES) {
            I32xN pixels = plain;
            if (!scene->has_background) {
                Real3 color = studio_backdrop(column * across - 1, 1 - row * down);
                if (scene->has_floor)
                    color =
                        studio_floor(color, floor_hit(scene, camera_ray(scene, column, row)).away, real(1), real(1));
                pixels = levels_of(color, 1);
            }
            store_lanes(out + x, pixels, (size_t)(area.width - x));
        }
    }
}
