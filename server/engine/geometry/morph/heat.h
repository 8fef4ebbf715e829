// Gaussian convolution over a body's lots, in doubles: the whole cost of a Sinkhorn iteration.
#pragma once

#include "geometry/morph/body.h"

typedef struct Heat {
    double kernel[LOTS][LOTS]; // Along one axis.
    double scratch[LOT_COUNT];
} Heat;

SIMD_DECLARE(void, heat_spread, (Heat * heat, const double *from, double *to));
