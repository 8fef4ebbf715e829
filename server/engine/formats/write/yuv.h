// Pictures as planar Y'CbCr 4:2:0, by the matrix of ITU-R BT.709 and in its narrow range. Reentrant.
#pragma once

#include "base/image.h"
#include "base/simd.h"

// It may be a pixel wider or higher than the image, whose last column and row are then repeated.
typedef struct YuvLayout {
    int width, height;
    bool has_alpha; // As a fourth plane. Without it, the image lies over white.
} YuvLayout;

static inline size_t yuv_bytes(YuvLayout layout)
{
    size_t luma = (size_t)layout.width * layout.height;
    return (layout.has_alpha ? 2 : 1) * luma + 2 * (size_t)howmany(layout.width, 2) * howmany(layout.height, 2);
}

// Each chroma sample is the mean of four pixels, so it lies at their centre.
SIMD_DECLARE(void, yuv_from_image, (const Image *image, YuvLayout layout, uint8_t *to));
