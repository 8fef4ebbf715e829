// A curve through timed keys, whose velocity is continuous. Reentrant.
#pragma once

#include "base/vec.h"

typedef struct SplineKey {
    double time;
    Vec3 value, velocity;
} SplineKey;

// The keys' times rise.
typedef struct Spline {
    SplineKey *keys;
    size_t count;
} Spline;

// Sets the keys' velocities. The curve is for the times from `start` to `end`: it comes to rest at a first or last key
// that lies between those, and with `loops`, it leaves its last key as it does its first.
void spline_fit(Spline spline, double start, double end, bool loops);

// Before the first key and after the last it stands still. It must have a key.
Vec3 spline_at(Spline spline, double time);
