#include "geometry/morph/arrangement.h"

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/morph/facing.h"
#include "geometry/morph/solid.h"

// In-betweens bulge a little past the ends, so this share of the resolution is left free on each side.
enum { MARGIN_DIVISOR = 16 };

// The result is relative to `origin`.
static Transform turned(const Mesh *mesh, Vec3 degrees, Vec3 origin, Box *box)
{
    Transform transform = {.rows = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}};
    *box = transform_box(&transform, mesh);
    for (int axis = 0; axis < 3; axis++) {
        double angle = degrees.at[axis] * M_PI / 180;
        Vec3 *first = &transform.rows[(axis + 1) % 3], *second = &transform.rows[(axis + 2) % 3], was_first = *first;
        *first = vec3_add_scaled(vec3_scale(was_first, cos(angle)), *second, -sin(angle));
        *second = vec3_add_scaled(vec3_scale(*second, cos(angle)), was_first, sin(angle));
    }
    Vec3 pivot = box_centre(*box), shift = vec3_sub(mesh->origin, origin);
    transform_rescale(&transform, transform_point(&transform, pivot), 1, vec3_add(pivot, shift));
    *box = vec3_length(degrees) > 0 ? transform_box(&transform, mesh) : box_move(*box, shift);
    return transform;
}

static Box fit_onto(Transform *transform, Box own, Box first)
{
    double scale = vec3_largest(box_size(first)) / vec3_largest(box_size(own));
    transform_rescale(transform, box_centre(own), scale, box_centre(first));
    Vec3 half = vec3_scale(box_size(own), scale / 2);
    return (Box){vec3_sub(box_centre(first), half), vec3_add(box_centre(first), half)};
}

static Grid grid_around(Box box, int resolution)
{
    // The longest side ends half-way between samples, where a flat face is caught best.
    int margins = 2 * MAX(resolution / MARGIN_DIVISOR, SOLID_MARGIN + 1) - 1;
    double cell = vec3_largest(box_size(box)) / (resolution - margins);
    Grid layout = {0};
    for (int axis = 0; axis < 3; axis++) {
        int cells = MAX((int)ceil(box_size(box).at[axis] / cell - 1e-6) + margins, LANES);
        layout.samples[axis] = cells + 1;
        layout.axes[axis].at[axis] = cell;
        layout.origin.at[axis] = box_centre(box).at[axis] - cell * cells / 2;
    }
    return layout;
}

bool arrangement_lay_out(const Arrangement *arrangement, Transform *transforms, Grid *layout, Box *bounds, Error *err)
{
    Vec3 origin = arrangement->meshes[0]->origin;
    Box first = BOX_EMPTY, all = BOX_EMPTY;
    for (size_t i = 0; i < arrangement->count; i++) {
        Box box;
        const Mesh *mesh = arrangement->meshes[i];
        // A mesh that will be fitted is measured where it is, or a long way to the first would swallow its size.
        transforms[i] =
            turned(mesh, arrangement->rotations[i], arrangement->align == ALIGN_NONE ? origin : mesh->origin, &box);
        if (!(vec3_largest(box_size(box)) > 0))
            return error_param(err, "meshes", "mesh %zu has no extent: it needs a triangle with two different corners",
                               i + 1);
        bool turns = i > 0 && arrangement->align == ALIGN_TURN;
        if (!task_continue(err) || (turns && !facing_match(&arrangement->meshes[i - 1], &transforms[i - 1], &box, err)))
            return false;
        first = i ? first : box;
        all = box_join(all, arrangement->align == ALIGN_NONE ? box : fit_onto(&transforms[i], box, first));
    }
    *layout = grid_around(all, arrangement->resolution);
    for (size_t i = 0; i < arrangement->count; i++)
        transform_rescale(&transforms[i], layout->origin, 1 / layout->axes[0].x, vec3_all(0));
    layout->origin = vec3_add(layout->origin, origin);
    *bounds = box_move(all, origin);
    return true;
}
