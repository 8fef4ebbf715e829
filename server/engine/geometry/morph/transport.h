// Where each part of one body goes to make up another, with the least movement: entropic optimal transport by
// convolutions (Solomon and others, 2015).
#pragma once

#include "geometry/morph/body.h"

// One lot's mass, on its straight way from the first body to the second.
typedef struct Parcel {
    float ends[2][3]; // Its place in each body.
    float mass;
} Parcel;

// Moves and scales, axis by axis, so that the first body gets the second one's centre of mass and spread.
typedef struct Stretch {
    Vec3 centres[2], spreads[2];
} Stretch;

typedef struct Transport {
    Stretch stretch;
    Parcel *parcels[2]; // From the lots of each body, in their order.
    size_t counts[2];
    double unlikeness; // Root-mean-square movement in cells, besides moving and scaling the body as a whole.
} Transport;

// On failure *out is empty. Reentrant; works on the calling thread alone.
MUST_USE bool transport_solve(const Body *from, const Body *to, Transport *out, Error *err);
void transport_free(Transport *transport);

// The whole move, from start to end, of what the stretch carries through p at time t: offset + rate·p on each axis.
static inline void stretch_move(const Stretch *stretch, double t, Vec3 *offset, Vec3 *rate)
{
    Vec3 shift = vec3_sub(stretch->centres[1], stretch->centres[0]);
    Vec3 growth = vec3_sub(stretch->spreads[1], stretch->spreads[0]);
    for (int axis = 0; axis < 3; axis++) {
        rate->at[axis] = growth.at[axis] / (stretch->spreads[0].at[axis] + t * growth.at[axis]);
        offset->at[axis] = shift.at[axis] - rate->at[axis] * (stretch->centres[0].at[axis] + t * shift.at[axis]);
    }
}
