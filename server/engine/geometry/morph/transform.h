// Affine transforms.
#pragma once

#include "base/vec.h"

// Takes p to offset + rows·p.
typedef struct AffineTransform {
    Vec3 rows[3], offset;
} AffineTransform;

#define TRANSFORM_IDENTITY ((AffineTransform){.rows = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}})

static inline Vec3 transform_point(const AffineTransform *transform, Vec3 point)
{
    const Vec3 *rows = transform->rows;
    return vec3_add(transform->offset,
                    vec3(vec3_dot(rows[0], point), vec3_dot(rows[1], point), vec3_dot(rows[2], point)));
}

// Follows the transform with a scaling about `from`, and a move from there to `to`.
static inline void transform_rescale(AffineTransform *transform, Vec3 from, double scale, Vec3 to)
{
    for (int axis = 0; axis < 3; axis++)
        transform->rows[axis] = vec3_scale(transform->rows[axis], scale);
    transform->offset = vec3_add_scaled(to, vec3_sub(transform->offset, from), scale);
}

// Follows a transform that has no offset with a turn about an axis, counter-clockwise as seen from its positive end.
static inline void transform_rotate(AffineTransform *transform, int axis, double radians)
{
    Vec3 *first = &transform->rows[(axis + 1) % 3], *second = &transform->rows[(axis + 2) % 3], was = *first;
    *first = vec3_add_scaled(vec3_scale(was, cos(radians)), *second, -sin(radians));
    *second = vec3_add_scaled(vec3_scale(was, sin(radians)), *second, cos(radians));
}
