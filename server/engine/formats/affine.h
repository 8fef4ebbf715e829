// The transforms of a scene's nodes, in doubles, so that a model placed far out keeps its shape.
#pragma once

#include "base/vec.h"

typedef struct Affine {
    Vec3 axes[3], offset;
} Affine;

#define AFFINE_IDENTITY ((Affine){.axes = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}})

static inline Vec3 affine_vector(const Affine *affine, Vec3 v)
{
    const Vec3 *axes = affine->axes;
    return vec3_add_scaled(vec3_add_scaled(vec3_scale(axes[0], v.x), axes[1], v.y), axes[2], v.z);
}

static inline Vec3 affine_point(const Affine *affine, Vec3 point)
{
    return vec3_add(affine->offset, affine_vector(affine, point));
}

static inline Affine affine_compose(const Affine *outer, Affine inner)
{
    return (Affine){
        {affine_vector(outer, inner.axes[0]), affine_vector(outer, inner.axes[1]), affine_vector(outer, inner.axes[2])},
        affine_point(outer, inner.offset)};
}

// Whether it turns faces inside out.
static inline bool affine_mirrors(const Affine *affine)
{
    return vec3_dot(vec3_cross(affine->axes[0], affine->axes[1]), affine->axes[2]) < 0;
}

// What turns normals: the inverse transpose, scaled to about 1.
static inline Affine affine_for_normals(const Affine *affine)
{
    Affine cofactors = {0};
    double longest = 0;
    for (int axis = 0; axis < 3; axis++) {
        cofactors.axes[axis] = vec3_cross(affine->axes[(axis + 1) % 3], affine->axes[(axis + 2) % 3]);
        longest = fmax(longest, vec3_length(cofactors.axes[axis]));
    }
    double scale = longest > 0 ? (affine_mirrors(affine) ? -1 : 1) / longest : 0;
    for (int axis = 0; axis < 3; axis++)
        cofactors.axes[axis] = vec3_scale(cofactors.axes[axis], scale);
    return cofactors;
}
