// A solid's limbs as a tree of centre lines: the cheapest paths from its deepest point, when depth makes a path
// cheap (after Sato and others' TEASAR, 2000).
#pragma once

#include "geometry/morph/body.h"

// Places and lengths are in cells.
typedef struct Joint {
    Vec3 place;
    float depth;
    float length; // Of the path from the root.
    float reach;  // The greatest length of any path that passes through.
    uint32_t parent;
} Joint;

// Joint 0 is the root, and its own parent. Parents come before their children.
typedef struct Skeleton {
    Joint *joints; // Free it with mem_free().
    size_t count;
} Skeleton;

// Covers the piece that holds the deepest point. `unit` is the length in cells that limbs are judged by.
// On failure *out is empty. Reentrant; works on the calling thread alone.
MUST_USE bool skeleton_trace(const Body *body, double unit, Skeleton *out, Error *err);

// Averages each joint's vector with its neighbours', `rounds` times. Reentrant.
MUST_USE bool skeleton_smooth(const Skeleton *skeleton, Vec3 *vectors, int rounds, Error *err);
