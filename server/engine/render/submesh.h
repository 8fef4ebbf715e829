// A part of a mesh, as a mesh of its own. Reentrant; uses OpenMP.
#pragma once

#include "geometry/mesh.h"

// Copies the triangles whose bits are set in `marks`, in order, with the positions, normals and colours that they use.
// The caller frees *out with mesh_free(); on failure it is empty.
MUST_USE bool submesh_select(const Mesh *mesh, const uint8_t *marks, Mesh *out, Error *err);
