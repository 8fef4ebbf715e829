// Camera geometry. All reentrant.
#pragma once

#include "render/outline.h"
#include "render/view.h"

// Unit vectors. A ray through the picture at (u, v), each in -1…1 with v upward, runs along
// forward + u·half_width·right + v·half_height·up, and its parameter is the depth. Parallel rays run along
// `forward`, from the rest of that sum, and the halves are then lengths.
typedef struct CameraBasis {
    Vec3 right, up, forward;
    double half_width, half_height;
    bool parallel;
} CameraBasis;

// Copes with an `up` that is parallel to the view. `aspect` is width over height.
CameraBasis camera_basis(const Camera *camera, double aspect);

// From the eye, the point at this depth on the ray through (u, v).
Vec3 camera_point(const CameraBasis *basis, double u, double v, double depth);

// Fills in the eye and the target, where they are NaN, so that the outline or the box is framed well for this style.
// `front` is the way that the subject faces, or zero if that is not known.
Camera camera_frame_outline(Camera camera, Outline outline, Vec3 front, Style style, double aspect);
Camera camera_frame(Camera camera, Box bounds, Style style, double aspect);

// Near and far depths that keep all of `bounds` in view. With the eye inside, near is `closest` times far, or
// less where that would cut into what surrounds the target.
void camera_depth_range(const Camera *camera, Box bounds, double closest, double *near, double *far);

// A part of the picture: its centre and half its size, in u and v. {0} is the whole picture.
typedef struct Crop {
    double u, v, half_u, half_v;
} Crop;

// A point at `p` from the eye appears at (p·x, p·y) / p·basis.forward, where the crop runs from -1 to 1; or, with
// parallel rays, at (p·x, p·y) + shift.
typedef struct Lens {
    CameraBasis basis;
    Crop crop;
    Vec3 x, y;
    double shift_x, shift_y;
} Lens;

Lens camera_lens(const Camera *camera, double aspect, Crop crop);

// False promises that nothing in the box, which is relative to the eye, is seen nearer than `far`.
bool frustum_may_contain(const Lens *lens, Box box, double far);
