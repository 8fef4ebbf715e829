// The kernel behind a grid's ranges. Private to grid.c.
#pragma once

#include "base/scalar.h"
#include "base/simd.h"

// Lowers each of `lows` and raises each of `highs` to take in the sample at the same place, or, if `first`, sets them
// to it. All three arrays are of `type`. NaN counts as -∞.
SIMD_DECLARE(void, extremes_add, (Scalar type, const void *samples, size_t count, bool first, void *lows, void *highs));
