// A frame's particle array, by the name that the user gives it. Reentrant.
#pragma once

#include "kinds/ball_source.h"

enum { MOST_COMPONENTS = 4 };

typedef struct BallValues {
    float *values; // For each particle. They may be NaN, but are not infinite.
    int components;
    const char *unit; // It lasts as long as the held balls, and may be empty.
} BallValues;

// The name is that of a column, of a vector, or of what columns such as vx, vy and vz share; or else x, y or z. A
// failure blames `param`. The held balls must still be the frame's particles, and there must be some.
// The caller frees the values, after a failure too.
MUST_USE bool ball_values_read(const HeldBalls *held, const char *param, const char *name, BallValues *out, Error *err);
