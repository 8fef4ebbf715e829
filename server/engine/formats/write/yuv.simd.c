#include "formats/write/yuv.h"

#define RED_SHARE 0.2126f
#define BLUE_SHARE 0.0722f
#define GREEN_SHARE (1 - RED_SHARE - BLUE_SHARE)
#define LUMA_SCALE (219 / 255.0f)
#define CHROMA_SCALE (112 / 255.0f)

enum { RUN = 2 * LANES }; // Pixels in a row that give one vector of chroma.

typedef uint8_t U8x32 __attribute__((vector_size(32)));
typedef uint16_t U16x16 __attribute__((vector_size(32)));

typedef struct RgbLanes {
    F32x8 red, green, blue;
} RgbLanes;

ALWAYS_INLINE RgbLanes unpack(I32x8 pixels, bool over_white)
{
    RgbLanes rgb = {f32x8_from_int(pixels & 255), f32x8_from_int(pixels >> 8 & 255),
                    f32x8_from_int(pixels >> 16 & 255)};
    if (!over_white)
        return rgb;
    F32x8 white = f32x8_all(255), alpha = f32x8_from_int(pixels >> 24 & 255) / 255;
    return (RgbLanes){f32x8_mix(white, rgb.red, alpha), f32x8_mix(white, rgb.green, alpha),
                      f32x8_mix(white, rgb.blue, alpha)};
}

// Stores the first `count` of the bytes that are in the lanes of `even` and `odd`, in turn.
ALWAYS_INLINE void store_pairs(uint8_t *to, I32x8 even, I32x8 odd, int count)
{
    U16x16 words = (U16x16)(even | odd << 8);
    __auto_type packed = __builtin_shufflevector(words, words, 0, 2, 4, 6, 8, 10, 12, 14);
    memcpy(to, &packed, (size_t)count);
}

ALWAYS_INLINE void store_chroma(uint8_t *to, F32x8 sum_of_four, float share, int count)
{
    U8x32 bytes = (U8x32)f32x8_to_int(sum_of_four * (CHROMA_SCALE / 4 / (1 - share)) + 128.5f);
    U8x8 packed = __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 16, 20, 24, 28);
    memcpy(to, &packed, (size_t)count);
}

// Two rows of the image, and where they go. At the foot of an odd height they are the same row.
typedef struct RowPair {
    const Color *pixels[2];
    uint8_t *luma[2], *alpha[2], *blue, *red;
    bool over_white, has_alpha;
} RowPair;

// Writes `count` pixels from column x, of which the image has `present`.
ALWAYS_INLINE void convert_run(const RowPair *rows, int x, int present, int count)
{
    F32x8 blue = {0}, red = {0};
    for (int row = 0; row < 2; row++) {
        Color run[RUN];
        memcpy(run, rows->pixels[row] + x, (size_t)present * sizeof(Color));
        for (int i = present; i < RUN; i++)
            run[i] = run[present - 1];
        I32x8 low = i32x8_load(run), high = i32x8_load(run + LANES), luma[2];
        I32x8 columns[2] = {__builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14),
                            __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15)};
        for (int column = 0; column < 2; column++) {
            RgbLanes rgb = unpack(columns[column], rows->over_white);
            F32x8 grey = RED_SHARE * rgb.red + GREEN_SHARE * rgb.green + BLUE_SHARE * rgb.blue;
            luma[column] = f32x8_to_int(grey * LUMA_SCALE + 16.5f);
            blue += rgb.blue - grey;
            red += rgb.red - grey;
        }
        store_pairs(rows->luma[row] + x, luma[0], luma[1], count);
        if (rows->has_alpha)
            store_pairs(rows->alpha[row] + x, columns[0] >> 24 & 255, columns[1] >> 24 & 255, count);
    }
    store_chroma(rows->blue + x / 2, blue, BLUE_SHARE, howmany(count, 2));
    store_chroma(rows->red + x / 2, red, RED_SHARE, howmany(count, 2));
}

void SIMD(yuv_from_image)(const Image *image, YuvLayout layout, uint8_t *to)
{
    size_t width = (size_t)layout.width, chroma_width = howmany(width, 2);
    size_t chroma_bytes = chroma_width * howmany(layout.height, 2);
    uint8_t *blue = to + width * layout.height, *red = blue + chroma_bytes, *alpha = red + chroma_bytes;
    for (int y = 0; y < layout.height; y += 2) {
        RowPair rows = {.blue = blue + y / 2 * chroma_width,
                        .red = red + y / 2 * chroma_width,
                        .over_white = image->transparent && !layout.has_alpha,
                        .has_alpha = layout.has_alpha};
        for (int row = 0; row < 2; row++) {
            size_t start = MIN(y + row, layout.height - 1) * width;
            rows.pixels[row] = image->pixels + (size_t)MIN(y + row, image->height - 1) * image->width;
            rows.luma[row] = to + start;
            rows.alpha[row] = layout.has_alpha ? alpha + start : NULL;
        }
        int x = 0;
        for (; x + RUN <= image->width; x += RUN)
            convert_run(&rows, x, RUN, RUN);
        if (x < image->width)
            convert_run(&rows, x, image->width - x, layout.width - x);
    }
}
