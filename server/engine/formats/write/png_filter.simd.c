#include "formats/write/png_filter.h"

typedef uint8_t FourPixels __attribute__((vector_size(16)));

ALWAYS_INLINE void filter_pixels(const Color *row, const Color *above, int count, int channels, uint8_t *to)
{
    FourPixels now = {0}, before = {0};
    memcpy(&now, row, count * sizeof(Color));
    memcpy(&before, above, count * sizeof(Color));
    now -= before;
    if (channels == 3)
        now = __builtin_shufflevector(now, now, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 7, 11, 15);
    memcpy(to, &now, count * sizeof(Color));
}

void SIMD(png_filter_up)(const Color *row, const Color *above, int width, int channels, uint8_t *to)
{
    int x = 0;
    for (; x + 4 <= width; x += 4)
        filter_pixels(row + x, above + x, 4, channels, to + x * channels);
    filter_pixels(row + x, above + x, width - x, channels, to + x * channels);
}
