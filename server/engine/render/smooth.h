// Anti-aliasing after the fact: finds the stair steps along edges and blends each by the share of the pixel that the
// true edge cuts off (after Lottes's FXAA, 2009). Reentrant; uses OpenMP.
#pragma once

#include "base/image.h"
#include "base/simd.h"

enum { SMOOTH_REACH = 24 }; // A pixel depends on none farther away than this.

// Takes and gives premultiplied colours. The outermost pixels are copied unchanged.
MUST_USE bool smooth_edges(const Color *pixels, int width, int height, Color *out, Error *err);

// The kernels' own from here on.

SIMD_DECLARE(void, smooth_measure, (const Color *pixels, size_t count, uint8_t *brightness));

// Sets each mark to whether that pixel differs enough from its four neighbours to be on an edge.
SIMD_DECLARE(void, smooth_mark, (const uint8_t *brightness, size_t count, ptrdiff_t stride, uint8_t *marks));
