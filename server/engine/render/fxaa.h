// Anti-aliasing after the fact: finds the stair steps along edges and blends each by the share of the pixel that the
// true edge cuts off. After Lottes, "FXAA" (2009). Reentrant; uses parallel_for().
#pragma once

#include "base/image.h"
#include "base/simd.h"

enum { FXAA_REACH = 24 }; // A pixel depends on none farther away than this.

// Takes and gives premultiplied colours. The outermost pixels are copied unchanged.
MUST_USE bool fxaa_apply(const Color *pixels, int width, int height, Color *out, Error *err);

// The kernels' own from here on.

SIMD_DECLARE(void, fxaa_luma, (const Color *pixels, size_t count, uint8_t *luma));

// Sets each mark to whether that pixel differs enough from its four neighbours to be on an edge.
SIMD_DECLARE(void, fxaa_mark_edges, (const uint8_t *luma, size_t count, ptrdiff_t stride, uint8_t *marks));
