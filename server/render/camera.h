// Camera geometry. All reentrant.
#pragma once

#include "render/view.h"

// Unit vectors. A ray through the picture at (u, v), each in -1…1 with v upward, runs along
// forward + u·half_width·right + v·half_height·up, and its parameter is the depth.
typedef struct CameraBasis {
    Vec3 right, up, forward;
    double half_width, half_height;
} CameraBasis;

// Copes with an `up` that is parallel to the view. `aspect` is width over height.
CameraBasis camera_basis(const Camera *camera, double aspect);

// Fills in the eye and the target, where they are NaN, so that `bounds` is framed well for this style.
Camera camera_frame(Camera camera, Box bounds, Style style, double aspect);
