// Where the meshes of a field morph go, and the one grid that holds them all. All reentrant.
#pragma once

#include "geometry/grid.h"
#include "geometry/morph/mesh_list.h"
#include "geometry/morph/transform.h"

// Fitting gives each mesh's box the centre and the longest side of the first one's. Turning fits it too, after the
// quarter turns that make it most like the mesh before it.
typedef enum Align { ALIGN_FIT, ALIGN_NONE, ALIGN_TURN } Align;

typedef struct AlignOptions {
    const Vec3 *rotations; // For each mesh: degrees about x, then y, then z, around the centre of its box.
    Align align;
    int resolution; // Cells along the grid's longest side.
} AlignOptions;

typedef struct Alignment {
    Grid layout;                 // It has no values, and its cells are cubes.
    Box bounds;                  // Around the triangles of all the meshes, as they were placed.
    AffineTransform *transforms; // From each mesh's positions to the grid's samples. Free it with mem_free().
} Alignment;

// Refuses a mesh with no extent. On failure *out is empty. Uses parallel_for().
MUST_USE bool alignment_create(MeshList meshes, const AlignOptions *options, Alignment *out, Error *err);

// Gives the list's mesh `index` new positions, and an origin, that put it where the morph shows it.
MUST_USE bool alignment_move_mesh(const Alignment *alignment, size_t index, Mesh *mesh, Error *err);
