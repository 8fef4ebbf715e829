// The two steps of marching cubes that read samples. Private to the mesher.
#pragma once

#include "geometry/mesher/march.h"

// Packs a plane's signs. `plane` is NULL for a cap.
SIMD_DECLARE(void, march_pack_signs,
             (const MarchSource *source, const LatticeShape *shape, const Plane *plane, uint8_t *signs));

// Gives each crossing of a scanned layer its step and its normal. `planes` are those from z - 1 to z + 2, with the
// nearest one standing in for any that the source lacks. It fails only if the task has ended.
SIMD_DECLARE(bool, march_interpolate,
             (const MarchSource *source, Lattice *lattice, int z, const Plane *const planes[MARCH_PLANES_HELD],
              Error *err));
