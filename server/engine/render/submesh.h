// A part of a mesh, as a mesh of its own. Reentrant; uses parallel_for().
#pragma once

#include "geometry/mesh.h"

// Copies the triangles whose bits are set in `marks`, in order, with the vertices that they use.
// The caller frees *out with mesh_free(); on failure it is empty.
MUST_USE bool submesh_select(const Mesh *mesh, const uint8_t *marks, Mesh *out, Error *err);

// The same for `count` triangles from `first` on, on the calling thread. It is quick rather than compact: vertices
// may be unused or repeated, but they are never many more than the corners.
MUST_USE bool submesh_copy_run(const Mesh *mesh, size_t first, size_t count, Mesh *out, Error *err);
