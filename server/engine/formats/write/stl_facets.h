// The records of a binary STL file. Reentrant.
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"

enum { STL_FACET_BYTES = 50 };

// For the triangles from `first` to before `end`: a normal, three corners and two zero bytes. The normal is zero
// where a triangle has no area.
SIMD_DECLARE(uint8_t *, stl_put_facets, (const Mesh *mesh, size_t first, size_t end, uint8_t *to));
