// The walls that a label map's bodies share. Each body has its own copy of them, and finishing must keep the copies
// equal. Reentrant.
#pragma once

#include "geometry/finish/simplify.h"

// For each vertex, the next one at the same position. The last leads back to the first, and a lone one to itself.
// The caller frees the result.
MUST_USE uint32_t *mesh_twins(const Mesh *mesh, Error *err);

enum { WALLS_BYTES_PER_TRIANGLE = 64 }; // Besides the mesh and what mesh_simplify() takes.

// mesh_simplify() for a mesh with parts. A wall is simplified once, for both its sides, and the curves where walls meet
// stay as they are.
MUST_USE bool mesh_simplify_bodies(const Mesh *mesh, SimplifyLimits limits, Mesh *out, Notes *notes, Error *err);
