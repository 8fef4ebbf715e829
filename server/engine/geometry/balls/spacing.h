// How far apart neighbouring particles usually are. Reentrant.
#pragma once

#include "base/simd.h"
#include "geometry/particles.h"

// The median, over a fixed sample, of the distance to the third nearest particle: unlike the nearest, that is not
// misled by close pairs. Neighbours at no distance are left out. It is 0 if no two lie apart. Uses parallel_for().
MUST_USE bool spacing_measure(const Particles *particles, double *spacing, Error *err);

// For each of eight particles, the three smallest squared distances to others so far, in rising order.
typedef struct NearestThree {
    float squares[3][LANES];
} NearestThree;

// Takes in the distances from the particles at `indices` to those from `first` up to `end`.
SIMD_DECLARE(void, spacing_scan,
             (const float *positions, const int32_t *indices, size_t first, size_t end, NearestThree *nearest));
