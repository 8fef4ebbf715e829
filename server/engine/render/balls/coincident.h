// Joining balls that lie on top of each other, each of which every ray near them would otherwise meet. Reentrant.
#pragma once

#include "geometry/balls/balls.h"

typedef struct MergedBalls {
    Balls balls;
    Particles own; // What `balls` has in place of the given arrays, if any were joined.
} MergedBalls;

// Where a sample shows that it pays, balls of one radius and sign whose centres share a cube a 256th of their reach
// across become one, at their mean. That moves the surface by less than a thousandth of that reach.
// The caller frees *out with merged_balls_free(), even on failure.
MUST_USE bool coincident_merge(const Balls *balls, MergedBalls *out, Error *err);

static inline void merged_balls_free(MergedBalls *merged)
{
    particles_free(&merged->own);
}
