// What shows where a ray hits nothing: the user's background, or else the studio's backdrop. Reentrant.
#pragma once

#include "base/simd.h"
#include "render/view.h"

// `out` is the rectangle's first pixel, and its rows are `stride` pixels apart.
SIMD_DECLARE(void, backdrop_paint, (const View *view, Rectangle area, Color *out, size_t stride));
