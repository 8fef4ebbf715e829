// The `balls` parameter: balls written out in the request. Reentrant.
#pragma once

#include "geometry/particles.h"
#include "params/params.h"

#define BALL_FARTHEST 1e12
#define BALL_SMALLEST 1e-12

// Starts as {0}.
typedef struct BallList {
    Particles particles; // A ball that gives no radius has NaN.
    bool has_alpha;      // Some ball's colour had one, which was dropped.
} BallList;

extern const char ball_list_schema[];

// If any ball has a colour, the others get `plain`. The caller frees *out with ball_list_free(), even on failure.
MUST_USE bool ball_list_read(const cJSON *json, Color plain, BallList *out, Error *err);
void ball_list_free(BallList *list);
