#include "render/outline.h"

#include "render/camera.h"

// The box is cut into COLUMNS × COLUMNS columns along x, and each keeps its first and its last vertex.
enum { COLUMNS = 48, COLUMN_ENDS = 2 * COLUMNS * COLUMNS };

double outline_reach(const Outline *outline, Vec3 from, Vec3 direction)
{
    if (outline->count == 0)
        return box_reach(box_move(outline->bounds, vec3_scale(from, -1)), direction);
    double margin = outline->scale * vec3_length(direction), most = -INFINITY;
    for (size_t i = 0; i < outline->count; i++) {
        double radius = outline->radii ? outline->radii[i] : 1;
        double own = vec3_dot(vec3_load(outline->centres + 3 * i), direction) + margin * radius;
        most = own > most ? own : most; // An empty column's NaN never wins.
    }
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
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        Vec3 point = vec3_add(vec3_load(mesh->positions + 3 * i), shift);
        float *first = outline->centres + 6 * (column_at(point.z, size.z) * COLUMNS + column_at(point.y, size.y));
        float *last = first + 3;
        if (!(point.x >= *first))
            vec3_store(first, point);
        if (!(point.x <= *last))
            vec3_store(last, point);
        outline->count = COLUMN_ENDS;
    }
}
