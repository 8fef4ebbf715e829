#include "geometry/morph/transform.h"

#include "geometry/morph/solid.h"

Vec3 transform_point(const Transform *transform, Vec3 point)
{
    const Vec3 *rows = transform->rows;
    return vec3_add(transform->offset,
                    vec3(vec3_dot(rows[0], point), vec3_dot(rows[1], point), vec3_dot(rows[2], point)));
}

void transform_rescale(Transform *transform, Vec3 from, double scale, Vec3 to)
{
    for (int axis = 0; axis < 3; axis++)
        transform->rows[axis] = vec3_scale(transform->rows[axis], scale);
    transform->offset = vec3_add_scaled(to, vec3_sub(transform->offset, from), scale);
}

Box transform_box(const Transform *transform, const Mesh *mesh)
{
    Box box = BOX_EMPTY;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++)
        box = box_include(box,
                          transform_point(transform, vec3_load(&mesh->positions[3 * (size_t)mesh->indices[corner]])));
    return box;
}

float *transform_apply(const Transform *transform, const Mesh *mesh, const int samples[3], Error *err)
{
    float *positions = mem_alloc(mesh->vertex_count, 3 * sizeof *positions, err);
    for (size_t at = 0; positions && at < 3 * (size_t)mesh->vertex_count; at += 3) {
        Vec3 point = transform_point(transform, vec3_load(&mesh->positions[at]));
        for (int axis = 0; axis < 3; axis++)
            positions[at + axis] = (float)CLAMP(point.at[axis], SOLID_MARGIN, samples[axis] - 1 - SOLID_MARGIN);
    }
    return positions;
}
