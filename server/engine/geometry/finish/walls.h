// The walls that a label map's bodies share. Each body has its own copy of them, and finishing must keep the copies
// equal. Reentrant.
#pragma once

#include "base/notes.h"
#include "geometry/mesh.h"

// For each vertex, the next one at the same position. The last leads back to the first, and a lone one to itself.
// The caller frees the result.
MUST_USE uint32_t *mesh_twins(const Mesh *mesh, Error *err);
