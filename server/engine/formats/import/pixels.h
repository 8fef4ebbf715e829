// What the decoders "png", "jpeg" and "tiff" write: this header, then each page's rows from the top, with a pixel's
// channels together and in the processor's byte order.
#pragma once

#include "base/scalar.h"

enum { IMAGE_MOST_SIDE = 16385, PIXEL_UNIT_BYTES = 16 };

typedef struct PixelHeader {
    uint32_t width, height, channels;
    uint32_t type; // A Scalar.

    // The rest is for a TIFF of several pages, and otherwise zero.
    uint32_t slices, frames;
    uint32_t frames_first;  // Each slice's frames come together.
    uint32_t is_big_endian; // With `raw_start`.
    uint64_t raw_start;     // Unless it is 0, no pages follow: they lie end to end in the file, from this byte.
    double spacing[3];
    char units[3][PIXEL_UNIT_BYTES]; // They need not end in a NUL.
} PixelHeader;
