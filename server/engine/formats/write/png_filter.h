// PNG's Up filter. Reentrant.
#pragma once

#include "base/image.h"
#include "base/simd.h"

// Writes each pixel less the one above it, as 3 or 4 `channels`. It may touch 4 bytes past the row's end.
SIMD_DECLARE(void, png_filter_up, (const Color *row, const Color *above, int width, int channels, uint8_t *to));
