#include "kinds/terrain_scenery.h"

#include <string.h>

#include "geometry/mesher/march.h"

enum { COARSE_CELLS = 24 }; // Along the window's longest side.

#define FLOOR_THICKNESS 4.0

static Vec3 window_size(const Region *window)
{
    return vec3(window->samples[0] - 1, window->samples[1] - 1, window->samples[2] - 1);
}

bool scenery_bounds(const Field *field, const Region *window, const Look *look, bool moves, Box *out, Error *err)
{
    Vec3 size = window_size(window);
    Region coarse = *window;
    while (coarse.step * 2 * COARSE_CELLS <= vec3_largest(size))
        coarse.step *= 2;
    for (int axis = 0; axis < 3; axis++)
        coarse.samples[axis] = howmany(window->samples[axis] - 1, coarse.step) + 1;
    Mesh mesh;
    if (!field_mesh(field, &coarse, 0, &mesh, err))
        return false;
    Box surface = mesh_bounds(&mesh);
    mesh_free(&mesh);

    *out = (Box){vec3_all(0), size};
    if (box_is_empty(surface))
        return true;
    if (!moves && surface.low.x > 0 && surface.low.z > 0 && surface.high.x < size.x && surface.high.z < size.z) {
        *out = box_overlap(*out, box_grow(surface, coarse.step));
        out->low = vec3_floor(out->low);
        return true;
    }
    out->low.y = CLAMP(floor(MIN(surface.low.y - coarse.step / 2.0, look->low) - FLOOR_THICKNESS), 0, size.y - 1);
    out->high.y = CLAMP(MAX(surface.high.y + coarse.step / 2.0, look->high), out->low.y, size.y);
    return true;
}

// Caps lie just outside the cells, so they are the triangles that reach past `side` in the direction `outward`.
static void keep_cap(Mesh *slab, int axis, float side, float outward)
{
    size_t kept = 0;
    for (size_t triangle = 0; triangle < slab->triangle_count; triangle++) {
        const uint32_t *corners = slab->indices + 3 * triangle;
        bool outside = false;
        for (int i = 0; i < 3; i++)
            outside |= (slab->positions[3 * (size_t)corners[i] + axis] - side) * outward > 0;
        if (outside)
            memmove(slab->indices + 3 * kept++, corners, 3 * sizeof *corners);
    }
    slab->triangle_count = kept;
}

// Meshing a closed slab one cell thick costs far less than meshing the window again.
static bool make_cut(const Field *field, const Region *window, Box block, int axis, bool high, Mesh *out, Error *err)
{
    block.low.at[axis] = high ? block.high.at[axis] - 1 : block.low.at[axis];
    block.high.at[axis] = block.low.at[axis] + 1;
    Region slab = *window;
    for (int i = 0; i < 3; i++) {
        slab.origin[i] += (int64_t)block.low.at[i];
        slab.samples[i] = (int)box_size(block).at[i] + 1;
    }
    if (!field_mesh(field, &slab, MARCH_ALL_CAPS, out, err))
        return false;
    keep_cap(out, axis, high ? 1 : 0, high ? 1 : -1);
    out->origin = block.low;
    return true;
}

bool scenery_add_cuts(const Field *field, const Region *window, int floor, Vec3 eye, Scenery *scenery, Error *err)
{
    Box block = {vec3(0, CLAMP(floor, 0, window->samples[1] - 2), 0), window_size(window)};
    for (int axis = 0; axis < 3; axis++) {
        bool high = eye.at[axis] > block.high.at[axis];
        if ((high || eye.at[axis] < block.low.at[axis]) &&
            !make_cut(field, window, block, axis, high, &scenery->meshes[axis], err))
            return false;
    }
    return true;
}
