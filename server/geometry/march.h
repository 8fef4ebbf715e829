// Marching cubes: a sampled grid in, an indexed mesh out (Lorensen and Cline, 1987).
#pragma once

#include "geometry/grid.h"
#include "geometry/mesh.h"

typedef struct Isosurface {
    float level; // Solid is `value > level`.
    bool closed; // Caps the solid where it meets the grid's sides, 1/256 of a cell outside them.
} Isosurface;

// Extracts the surface, welded and manifold, in the grid's own space. Each vertex lies k/256 along a cell's edge,
// with k in 1…255, so no triangle is degenerate, and with unit axes at the origin every position is exact.
// The caller frees *out with mesh_free(); on failure it is empty.
// Reentrant; uses parallel_for(); the output does not depend on the thread count.
MUST_USE bool march_grid(const Grid *grid, Isosurface surface, Mesh *out, Error *err);
