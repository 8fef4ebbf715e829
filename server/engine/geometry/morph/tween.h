// The field at one moment between two bodies.
#pragma once

#include "geometry/morph/limbs.h"

// All that is worked out once about the way from one body to the next.
typedef struct Passage {
    const Body *bodies; // Two, on grids with the same samples.
    Transport transport;
    Limbs limbs;
} Passage;

// For t between 0 and 1, exclusive. *out has the bodies' samples, and the surface lies at *level.
// On failure *out is empty. Reentrant; uses parallel_for().
MUST_USE bool tween_field(const Passage *passage, double t, Grid *out, float *level, Error *err);
