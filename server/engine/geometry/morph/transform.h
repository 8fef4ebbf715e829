// Turning, scaling and moving a mesh's positions. All reentrant.
#pragma once

#include "geometry/mesh.h"

// Takes p to offset + rows·p.
typedef struct Transform {
    Vec3 rows[3], offset;
} Transform;

Vec3 transform_point(const Transform *transform, Vec3 point);

// Follows the transform with a scaling about `from`, and a move from there to `to`.
void transform_rescale(Transform *transform, Vec3 from, double scale, Vec3 to);

// The box around a mesh's transformed triangles; points that none of them uses do not count.
Box transform_box(const Transform *transform, const Mesh *mesh);

// A mesh's transformed positions, in a block for the caller to free; NULL on failure. They are kept SOLID_MARGIN
// inside a grid with these samples, where rounding alone could not be trusted to leave a sliver that is far from zero.
MUST_USE float *transform_apply(const Transform *transform, const Mesh *mesh, const int samples[3], Error *err);
