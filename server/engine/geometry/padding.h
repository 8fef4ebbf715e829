// Padding is a value that marks the samples at which a scan has no data. Reentrant; uses parallel_for().
#pragma once

#include "geometry/grid.h"
#include "geometry/mesh.h"

// Drops the triangles of each cell that has padding at a corner, so that the surface ends there as it does at the
// grid's sides. The mesh is march_grid()'s of this grid, and shares no array.
MUST_USE bool padding_trim(const Grid *grid, double padding, Mesh *mesh, Error *err);
