// The cheapest path from a solid's deepest point to each other one, where depth makes a step cheap (Dijkstra, 1959).
#pragma once

#include "geometry/morph/body.h"

#define NO_JOINT UINT32_MAX

typedef struct Node {
    float cost;   // Of the cheapest path found; below 0 once that is settled, and where no path may go.
    float toll;   // For each unit of length.
    float length; // Of the path, in cells.
    float reach;  // The greatest length of any path that passes through.
    uint32_t parent;
    uint32_t joint; // The caller's to use; it starts as NO_JOINT, but as 0 in the root.
} Node;

// The nodes are every `stride`th sample, and a border of closed ones that spares checks at the sides.
typedef struct Paths {
    const Grid *depth;
    double unit;
    int stride, sides[3];
    Node *nodes;
    uint32_t *order; // The nodes that were reached: the root first, and each after its parent.
    size_t node_count, reached;
} Paths;

// Free *out however this ends. Reentrant; works on the calling thread alone.
MUST_USE bool paths_find(const Body *body, double unit, Paths *out, Error *err);
void paths_free(Paths *paths);

// Sorts as its number does, which must not be negative; the node is in the low half.
static inline uint64_t ranked_node(float number, uint32_t node)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (uint64_t)bits << 32 | node;
}

static inline Vec3 paths_place(const Paths *paths, uint32_t node)
{
    int row = (int)node / paths->sides[0], plane = row / paths->sides[1];
    return vec3_scale(vec3((int)node % paths->sides[0] - 1, row % paths->sides[1] - 1, plane - 1), paths->stride);
}

// At the nearest sample.
static inline float paths_depth_at(const Paths *paths, Vec3 place)
{
    place = vec3_add(place, vec3_all(0.5));
    return *grid_at(paths->depth, (int)place.x, (int)place.y, (int)place.z);
}

static inline float paths_depth(const Paths *paths, uint32_t node)
{
    return paths_depth_at(paths, paths_place(paths, node));
}

// A path may stray just outside, or it could not follow a limb thinner than the nodes' spacing.
static inline bool paths_allow(const Paths *paths, float depth)
{
    return depth > -0.5f * (float)paths->stride;
}
