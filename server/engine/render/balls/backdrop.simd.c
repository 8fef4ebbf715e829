#include "render/balls/backdrop.h"

#include "render/lanes.h"

#include "shaders/studio.glsl"

ALWAYS_INLINE I32x8 level_of(Real channel)
{
    return f32x8_to_int(real_fused(channel, real(UINT8_MAX), real(0.5F)));
}

void SIMD(backdrop_paint)(const View *view, Rectangle area, Color *out, size_t stride)
{
    ColorChoice choice = view->look.background;
    int32_t plain;
    memcpy(&plain, &choice.color, sizeof plain);
    float across = 2 / (float)view->width, down = 2 / (float)view->height;
    for (int y = 0; y < area.height; y++, out += stride) {
        Real v = real(1 - ((float)(area.y + y) + 0.5F) * down);
        Real column = f32x8_from_int(LANE_INDICES + area.x) + 0.5F;
        for (int x = 0; x < area.width; x += LANES, column += (float)LANES) {
            I32x8 pixels = i32x8_all(choice.color.alpha ? plain : 0);
            if (!choice.given) {
                Real3 color = studio_backdrop(column * across - 1, v);
                pixels = level_of(color.x) | level_of(color.y) << 8 | level_of(color.z) << 16 | (int32_t)0xFF000000;
            }
            if (area.width - x >= LANES)
                i32x8_store(out + x, pixels);
            else
                memcpy(out + x, &(I32x8[]){pixels}, sizeof(Color) * (size_t)(area.width - x));
        }
    }
}
