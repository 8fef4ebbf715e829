#include "render/balls/edges.h"

#include <string.h>

// Out of 255. A step of twice this marks the pixels on both its sides.
enum { CONTRAST = 7 };
enum { SIDE = 8, GROUP = 4 };

typedef uint8_t Pixels __attribute__((vector_size(GROUP * sizeof(Color))));
typedef int32_t Verdicts __attribute__((vector_size(GROUP * sizeof(int32_t))));

static inline Pixels load(const Color *from)
{
    Pixels pixels;
    memcpy(&pixels, from, sizeof pixels);
    return pixels;
}

static inline Pixels stands_out(Pixels before, Pixels self, Pixels after)
{
    Pixels mean = (before & after) + ((before ^ after) >> 1), above = (Pixels)(self > mean);
    return (Pixels)((((self - mean) & above) | ((mean - self) & ~above)) > CONTRAST);
}

// The pixels around the square must be readable.
static uint64_t edges_at(const Color *corner, ptrdiff_t stride)
{
    uint64_t edges = 0;
    for (int row = 0; row < SIDE; row++) {
        Verdicts bits = {0};
        for (int column = 0; column < SIDE; column += GROUP) {
            const Color *at = corner + row * stride + column;
            Pixels marks = stands_out(load(at - 1), load(at), load(at + 1)) |
                           stands_out(load(at - stride), load(at), load(at + stride));
            bits |= ((Verdicts)marks != 0) & (Verdicts){1, 2, 4, 8} << column;
        }
        edges |= (uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]) << SIDE * row;
    }
    return edges;
}

uint64_t edges_in_tile(const Image *image, int x, int y)
{
    ptrdiff_t width = image->width;
    if (x > 0 && y > 0 && x + SIDE < image->width && y + SIDE < image->height)
        return edges_at(image->pixels + y * width + x, width);
    Color padded[(SIDE + 2) * (SIDE + 2)], *to = padded;
    for (int row = y - 1; row <= y + SIDE; row++) {
        for (int column = x - 1; column <= x + SIDE; column++)
            *to++ = image->pixels[CLAMP(row, 0, image->height - 1) * width + CLAMP(column, 0, image->width - 1)];
    }
    return edges_at(padded + SIDE + 3, SIDE + 2);
}
