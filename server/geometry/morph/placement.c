#include "geometry/morph/placement.h"

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/morph/solid.h"
#include "geometry/morph/triangle.h"

// In-betweens bulge a little past the ends, so this share of the resolution is left free on each side.
enum { MARGIN_DIVISOR = 16 };

static Vec3 place(const Placement *placement, Vec3 point)
{
    const Vec3 *rows = placement->rows;
    return vec3_add(placement->offset,
                    vec3(vec3_dot(rows[0], point), vec3_dot(rows[1], point), vec3_dot(rows[2], point)));
}

// Follows the placement with a scaling about `from`, and a move from there to `to`.
static void rescale(Placement *placement, Vec3 from, double scale, Vec3 to)
{
    for (int axis = 0; axis < 3; axis++)
        placement->rows[axis] = vec3_scale(placement->rows[axis], scale);
    placement->offset = vec3_add_scaled(to, vec3_sub(placement->offset, from), scale);
}

// Points that no triangle uses do not count.
static Box placed_box(const Placement *placement, const Mesh *mesh)
{
    Box box = BOX_EMPTY;
    for (int corner = 0; corner < 3; corner++)
        for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++)
            box = box_include(box,
                              place(placement, triangle_corner(mesh->positions, &mesh->indices[3 * triangle], corner)));
    return box;
}

// The result is relative to `origin`.
static Placement turned(const Mesh *mesh, Vec3 degrees, Vec3 origin, Box *box)
{
    Placement placement = {.rows = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}};
    *box = placed_box(&placement, mesh);
    for (int axis = 0; axis < 3; axis++) {
        double angle = degrees.at[axis] * M_PI / 180;
        Vec3 *first = &placement.rows[(axis + 1) % 3], *second = &placement.rows[(axis + 2) % 3], was_first = *first;
        *first = vec3_add_scaled(vec3_scale(was_first, cos(angle)), *second, -sin(angle));
        *second = vec3_add_scaled(vec3_scale(*second, cos(angle)), was_first, sin(angle));
    }
    Vec3 pivot = box_centre(*box), shift = vec3_sub(mesh->origin, origin);
    rescale(&placement, place(&placement, pivot), 1, vec3_add(pivot, shift));
    *box = vec3_length(degrees) > 0 ? placed_box(&placement, mesh) : box_move(*box, shift);
    return placement;
}

static Box fit_onto(Placement *placement, Box own, Box first)
{
    double scale = vec3_largest(box_size(first)) / vec3_largest(box_size(own));
    rescale(placement, box_centre(own), scale, box_centre(first));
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

bool placements_find(const Arrangement *arrangement, Placement *placements, Grid *layout, Box *bounds, Error *err)
{
    Vec3 origin = arrangement->meshes[0]->origin;
    Box first = BOX_EMPTY, all = BOX_EMPTY;
    for (size_t i = 0; i < arrangement->count; i++) {
        Box box;
        placements[i] = turned(arrangement->meshes[i], arrangement->rotations[i], origin, &box);
        if (!(vec3_largest(box_size(box)) > 0))
            return error_param(err, "meshes", "mesh %zu has no extent: it needs a triangle with two different corners",
                               i + 1);
        if (!task_continue(err))
            return false;
        first = i ? first : box;
        all = box_join(all, arrangement->align == ALIGN_NONE ? box : fit_onto(&placements[i], box, first));
    }
    *layout = grid_around(all, arrangement->resolution);
    for (size_t i = 0; i < arrangement->count; i++)
        rescale(&placements[i], layout->origin, 1 / layout->axes[0].x, vec3_all(0));
    layout->origin = vec3_add(layout->origin, origin);
    *bounds = box_move(all, origin);
    return true;
}

float *placement_apply(const Placement *placement, const Mesh *mesh, Error *err)
{
    float *positions = mem_alloc(mesh->vertex_count, 3 * sizeof *positions, err);
    for (size_t at = 0; positions && at < 3 * (size_t)mesh->vertex_count; at += 3)
        vec3_store(&positions[at], place(placement, vec3_load(&mesh->positions[at])));
    return positions;
}
