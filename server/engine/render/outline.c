#include "render/outline.h"

#include "geometry/outliers.h"

// The box is cut into COLUMNS × COLUMNS columns along x, and each keeps its first and its last vertex.
enum { COLUMNS = 48, COLUMN_ENDS = 2 * COLUMNS * COLUMNS };

// The bounds relative to the origin, with room for the rounding of centres that lie on them.
static Box local_bounds(const Outline *outline)
{
    Box box = box_move(outline->bounds, vec3_scale(outline->origin, -1));
    double farthest = MAX(vec3_largest(box.high), vec3_largest(vec3_scale(box.low, -1)));
    return box_grow(box, 1e-6 * farthest + 1e-15 * vec3_length(outline->origin));
}

static bool box_holds(Box box, Vec3 point)
{
    return !box_is_empty(box_overlap(box, (Box){point, point}));
}

void outline_drop_outliers(Outline *outline)
{
    Spheres spheres = {outline->count, outline->centres, outline->radii, outline->scale};
    Box inliers = spheres_inlier_bounds(spheres, local_bounds(outline));
    outline->bounds = box_overlap(outline->bounds, box_move(inliers, outline->origin));
}

double box_support(Box box, Vec3 direction)
{
    Vec3 corner;
    for (int axis = 0; axis < 3; axis++)
        corner.at[axis] = (direction.at[axis] > 0 ? box.high : box.low).at[axis];
    return vec3_dot(corner, direction);
}

double outline_support(const Outline *outline, Vec3 from, Vec3 direction)
{
    double margin = outline->scale * vec3_length(direction), most = -INFINITY;
    Box bounds = local_bounds(outline);
    for (size_t i = 0; i < outline->count; i++) {
        Vec3 centre = vec3_load(outline->centres + 3 * i);
        double own = vec3_dot(centre, direction) + margin * (outline->radii ? outline->radii[i] : 1);
        if (own > most && box_holds(bounds, centre)) // An empty column's NaN never wins.
            most = own;
    }
    if (isinf(most))
        return box_support(box_move(outline->bounds, vec3_scale(from, -1)), direction);
    return most + vec3_dot(vec3_sub(outline->origin, from), direction);
}

bool outline_begin(Box bounds, Outline *out, Error *err)
{
    *out = (Outline){bounds, .centres = mem_alloc(COLUMN_ENDS, 3 * sizeof(float), err), .origin = bounds.low};
    out->scale = MAX(box_size(bounds).y, box_size(bounds).z) / COLUMNS; // For the vertices that are passed over.
    for (size_t i = 0; out->centres && i < COLUMN_ENDS; i++)
        vec3_store(out->centres + 3 * i, vec3_all(NAN));
    return out->centres;
}

static size_t column_at(double place, double size)
{
    return size > 0 ? (size_t)CLAMP(place / size * COLUMNS, 0, COLUMNS - 1) : 0;
}

void outline_add(Outline *outline, const Mesh *mesh)
{
    Vec3 shift = vec3_sub(mesh->origin, outline->origin), size = box_size(outline->bounds);
    Box bounds = local_bounds(outline);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        Vec3 point = vec3_add(vec3_load(mesh->positions + 3 * i), shift);
        if (!box_holds(bounds, point))
            continue;
        float *first = outline->centres + 6 * (column_at(point.z, size.z) * COLUMNS + column_at(point.y, size.y));
        float *last = first + 3;
        if (!(point.x >= *first))
            vec3_store(first, point);
        if (!(point.x <= *last))
            vec3_store(last, point);
        outline->count = COLUMN_ENDS;
    }
}
