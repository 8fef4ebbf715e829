// Where the meshes of a field morph go, and the one grid that holds them all.
#pragma once

#include "geometry/grid.h"
#include "geometry/morph/transform.h"

// Fitting gives each mesh's box the centre and the longest side of the first one's. Turning fits it too, after the
// quarter turns that make it most like the mesh before it.
typedef enum Align { ALIGN_FIT, ALIGN_NONE, ALIGN_TURN } Align;

typedef struct Arrangement {
    const Mesh *const *meshes;
    const Vec3 *rotations; // For each mesh: degrees about x, then y, then z, around the centre of its box.
    size_t count;
    Align align;
    int resolution; // Cells along the grid's longest side.
} Arrangement;

// Fills in `layout` but for its values, each mesh's transform among its samples, and the box around them all.
// Refuses a mesh with no extent. Reentrant.
MUST_USE bool arrangement_lay_out(const Arrangement *arrangement, Transform *transforms, Grid *layout, Box *bounds,
                                  Error *err);
