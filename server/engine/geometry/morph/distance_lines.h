// The steps of a separable distance transform, on LANES of a grid's lines at once.
#pragma once

#include "base/simd.h"

// Stands for the square of a distance where there is nothing to measure to.
#define FAR 1e30f

typedef struct Lines {
    const float *from;
    float *to;               // Gets squared distances. It may be `from`.
    ptrdiff_t along, across; // Strides: between a line's samples, and between lines.
    int length, count;       // There are from 1 to LANES lines.
    bool keeps_lower;        // What `to` holds stays where it is the lower.
} Lines;

// From a field: to the nearest place on the same line where its sign changes.
SIMD_DECLARE(void, lines_measure_crossings, (Lines lines));

// From squared distances: each sample takes the least, over its line, of another's plus the square of the way there.
SIMD_DECLARE(void, lines_spread, (Lines lines));
