// The skeletons of two solids, as capsules that move and retract while one turns into the other. All reentrant.
#pragma once

#include "geometry/morph/skeleton.h"
#include "geometry/morph/transport.h"

typedef struct LimbAnchor {
    uint32_t joint; // Of the other skeleton.
    double pull;    // From 0 to 1: how far a skeleton slides toward it as its limbs retract.
} LimbAnchor;

typedef struct Limbs {
    Skeleton skeletons[2];
    Vec3 *moves[2]; // For each joint, from its own solid to the other.
    LimbAnchor anchors[2];
    double unit;
} Limbs;

// Its radius goes linearly from one end to the other.
typedef struct LimbCapsule {
    float start[3], along[3];
    float radius, radius_change;
} LimbCapsule;

// Fills in the rest, given `skeletons` and `unit`. Uses parallel_for().
MUST_USE bool limbs_plan(Limbs *limbs, const Transport *transport, Error *err);

// Frees the skeletons too.
void limbs_free(Limbs *limbs);

// The capsules at time t, with their radii scaled by `strength`, in a block for the caller to free; NULL on failure.
// `blend` is that moment's field without them, about zero on its surface.
MUST_USE LimbCapsule *limbs_at(const Limbs *limbs, const Grid *blend, double t, double strength, size_t *count,
                               Error *err);
