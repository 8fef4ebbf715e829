// What shows where a ray hits nothing: the user's background, or else the studio's backdrop and bare floor. Reentrant.
#pragma once

#include "render/balls/ray_scene.h"

// `out` is the rectangle's first pixel, and its rows are `stride` pixels apart.
WIDE_DECLARE(void, backdrop_paint, (const RayScene *scene, Rectangle area, Color *out, size_t stride));
