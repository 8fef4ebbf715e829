// A chunk's normals, as what they differ by from those of its triangles. Reentrant.
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "wire/coder.h"

// When reading, it sets the normals of a mesh that has its positions and triangles.
SIMD_DECLARE(bool, code_normals, (Coder * coder, const Mesh *mesh));
