// What keeps a morph in one piece. Transport alone tears a limb off wherever the other body has none, so each
// skeleton is carried along as a tree of thin capsules, and its limbs retract from their tips as their body fades.
#pragma once

#include "geometry/morph/skeleton.h"
#include "geometry/morph/transport.h"

typedef struct Anchor {
    uint32_t joint; // Of the other skeleton.
    double pull;    // From 0 to 1: how far a skeleton slides toward it as its limbs retract.
} Anchor;

typedef struct Limbs {
    const Skeleton *skeletons[2];
    Vec3 *moves[2]; // For each joint, from its own body to the other.
    Anchor anchors[2];
    double unit;
} Limbs;

// Its radius goes linearly from one end to the other.
typedef struct Capsule {
    float start[3], along[3];
    float radius, flare;
} Capsule;

// The skeletons must outlive the result. On failure *out is empty. Reentrant.
MUST_USE bool limbs_plan(const Skeleton skeletons[2], const Transport *transport, double unit, Limbs *out, Error *err);
void limbs_free(Limbs *limbs);

// The capsules at time t, with their radii scaled by `strength`, in a block for the caller to free; NULL on failure.
MUST_USE Capsule *limbs_at(const Limbs *limbs, double t, double strength, size_t *count, Error *err);
