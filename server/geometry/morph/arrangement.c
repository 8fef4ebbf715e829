#include "geometry/morph/arrangement.h"

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/morph/solid.h"
#include "geometry/morph/triangle.h"

// In-betweens bulge a little past the ends, so this share of the resolution is left free on each side.
enum { MARGIN_DIVISOR = 16 };

static Vec3 place(const Transform *transform, Vec3 point)
{
    const Vec3 *rows = transform->rows;
    return vec3_add(transform->offset,
                    vec3(vec3_dot(rows[0], point), vec3_dot(rows[1], point), vec3_dot(rows[2], point)));
}

// Follows the transform with a scaling about `from`, and a move from there to `to`.
static void rescale(Transform *transform, Vec3 from, double scale, Vec3 to)
{
    for (int axis = 0; axis < 3; axis++)
        transform->rows[axis] = vec3_scale(transform->rows[axis], scale);
    transform->offset = vec3_add_scaled(to, vec3_sub(transform->offset, from), scale);
}

// Points that no triangle uses do not count.
static Box placed_box(const Transform *transform, const Mesh *mesh)
{
    Box box = BOX_EMPTY;
    for (int corner = 0; corner < 3; corner++)
        for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++)
            box = box_include(box,
                              place(transform, triangle_corner(mesh->positions, &mesh->indices[3 * triangle], corner)));
    return box;
}

// The result is relative to `origin`.
static Transform turned(const Mesh *mesh, Vec3 degrees, Vec3 origin, Box *box)
{
    Transform transform = {.rows = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}};
    *box = placed_box(&transform, mesh);
    for (int axis = 0; axis < 3; axis++) {
        double angle = degrees.at[axis] * M_PI / 180;
        Vec3 *first = &transform.rows[(axis + 1) % 3], *second = &transform.rows[(axis + 2) % 3], was_first = *first;
        *first = vec3_add_scaled(vec3_scale(was_first, cos(angle)), *second, -sin(angle));
        *second = vec3_add_scaled(vec3_scale(*second, cos(angle)), was_first, sin(angle));
    }
    Vec3 pivot = box_centre(*box), shift = vec3_sub(mesh->origin, origin);
    rescale(&transform, place(&transform, pivot), 1, vec3_add(pivot, shift));
    *box = vec3_length(degrees) > 0 ? placed_box(&transform, mesh) : box_move(*box, shift);
    return transform;
}

static Box fit_onto(Transform *transform, Box own, Box first)
{
    double scale = vec3_largest(box_size(first)) / vec3_largest(box_size(own));
    rescale(transform, box_centre(own), scale, box_centre(first));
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
        transforms[i] = turned(arrangement->meshes[i], arrangement->rotations[i], origin, &box);
        if (!(vec3_largest(box_size(box)) > 0))
            return error_param(err, "meshes", "mesh %zu has no extent: it needs a triangle with two different corners",
                               i + 1);
        if (!task_continue(err))
            return false;
        first = i ? first : box;
        all = box_join(all, arrangement->align == ALIGN_NONE ? box : fit_onto(&transforms[i], box, first));
    }
    *layout = grid_around(all, arrangement->resolution);
    for (size_t i = 0; i < arrangement->count; i++)
        rescale(&transforms[i], layout->origin, 1 / layout->axes[0].x, vec3_all(0));
    layout->origin = vec3_add(layout->origin, origin);
    *bounds = box_move(all, origin);
    return true;
}

float *transform_apply(const Transform *transform, const Mesh *mesh, Error *err)
{
    float *positions = mem_alloc(mesh->vertex_count, 3 * sizeof *positions, err);
    for (size_t at = 0; positions && at < 3 * (size_t)mesh->vertex_count; at += 3)
        vec3_store(&positions[at], place(transform, vec3_load(&mesh->positions[at])));
    return positions;
}
