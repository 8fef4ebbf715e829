// Where the meshes of a field morph go, and the one grid that holds them all.
#pragma once

#include "geometry/grid.h"
#include "geometry/mesh.h"

typedef enum Align { ALIGN_FIT, ALIGN_NONE } Align;

typedef struct Arrangement {
    const Mesh *const *meshes;
    const Vec3 *rotations; // For each mesh: degrees about x, then y, then z, around the centre of its box.
    size_t count;
    Align align;    // Fitting gives each mesh's box the centre and the longest side of the first one's.
    int resolution; // Cells along the grid's longest side.
} Arrangement;

// Takes a mesh's position p to offset + rows·p.
typedef struct Transform {
    Vec3 rows[3], offset;
} Transform;

// Fills in `layout` but for its values, each mesh's transform among its samples, and the box around them all.
// Refuses a mesh with no extent. Reentrant.
MUST_USE bool arrangement_lay_out(const Arrangement *arrangement, Transform *transforms, Grid *layout, Box *bounds,
                                  Error *err);

// A mesh's positions once placed, in a block for the caller to free; NULL on failure.
MUST_USE float *transform_apply(const Transform *transform, const Mesh *mesh, Error *err);
