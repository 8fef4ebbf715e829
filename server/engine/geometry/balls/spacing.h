// How far apart neighbouring particles usually are. Reentrant.
#pragma once

#include "base/simd.h"
#include "geometry/particles.h"

// The median, over a fixed sample, of the distance to the third nearest particle: unlike the nearest, that is not
// misled by close pairs. Neighbours at no distance are left out. It is 0 if no two lie apart. Uses parallel_for().
MUST_USE bool spacing_measure(const Particles *particles, double *spacing, Error *err);

// That squared distance for each of eight particles. With fewer neighbours it is the farthest one's, or else 0.
SIMD_DECLARE(void, spacing_of_eight, (const Particles *particles, const int32_t *indices, float *squares));
