// Exact distances from one triangle to the samples around it.
#pragma once

#include "base/simd.h"
#include "geometry/grid.h"

// Cells. Enough for both ends of any edge that the surface crosses, even after a thin wall is thickened.
#define NEAR_REACH 2.0f

// Lowers each sample of planes first_z…last_z that is within NEAR_REACH to its squared distance from the triangle.
// Rows must be at least LANES samples long.
SIMD_DECLARE(void, nearness_add_triangle, (Grid * squared, const Vec3 corners[3], int first_z, int last_z));
