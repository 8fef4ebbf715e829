// Plain loops, which the compiler vectorises for each instruction set.
#include "render/fxaa.h"

enum { LEAST_CONTRAST = 12 };

// Alpha counts too, so that a black shape on a transparent background has an edge.
void SIMD(fxaa_luma)(const Color *restrict pixels, size_t count, uint8_t *restrict luma)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t pixel;
        memcpy(&pixel, &pixels[i], sizeof pixel);
        luma[i] = (2 * (pixel & 255) + 3 * (pixel >> 8 & 255) + (pixel >> 16 & 255) + 2 * (pixel >> 24)) / 8;
    }
}

void SIMD(fxaa_mark_edges)(const uint8_t *restrict luma, size_t count, ptrdiff_t stride, uint8_t *restrict marks)
{
    for (const uint8_t *at = luma; at < luma + count; at++) {
        uint8_t least = *at, most = *at;
        const uint8_t around[] = {at[-1], at[1], at[-stride], at[stride]};
        for (int i = 0; i < 4; i++) {
            least = around[i] < least ? around[i] : least;
            most = around[i] > most ? around[i] : most;
        }
        *marks++ = (uint8_t)(most - least) >= LEAST_CONTRAST;
    }
}
