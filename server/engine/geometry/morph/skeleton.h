// A solid's limbs, as a tree of centre lines.
#pragma once

#include "geometry/morph/solid.h"

// Places and lengths are in cells.
typedef struct Joint {
    Vec3 place;
    float radius;       // The signed distance there.
    float length;       // Of the path from the root.
    float longest_path; // The greatest length of any path that passes through.
    uint32_t parent;
} Joint;

// Joint 0 is the root, and its own parent. Parents come before their children.
typedef struct Skeleton {
    Joint *joints; // Free it with mem_free().
    size_t count;
} Skeleton;

// Covers the piece that holds the point farthest inside. `unit` is the length in cells that limbs are judged by.
// On failure *out is empty. Reentrant; works on the calling thread alone.
MUST_USE bool skeleton_trace(const Solid *solid, double unit, Skeleton *out, Error *err);

// The most memory that tracing takes.
size_t skeleton_peak_bytes(const int samples[3], double unit);

// Averages each joint's vector with its neighbours', `rounds` times. Reentrant.
MUST_USE bool skeleton_smooth(const Skeleton *skeleton, Vec3 *vectors, int rounds, Error *err);
