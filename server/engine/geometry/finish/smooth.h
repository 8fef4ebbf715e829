// Smoothing that keeps the volume. Reentrant; uses parallel_for(); the output does not depend on the thread count.
#pragma once

#include "base/simd.h"
#include "geometry/finish/cut.h"
#include "geometry/mesh.h"

enum { SMOOTH_BYTES_PER_TRIANGLE = 64 }; // Besides the mesh.

// Replaces the positions and normals of a manifold mesh. Vertices on its borders, on the cut and in specks keep theirs,
// and vertices of several parts that lie at one point stay together.
SIMD_DECLARE(MUST_USE bool, mesh_smooth, (Mesh * mesh, int passes, const Cut *cut, Error *err));
