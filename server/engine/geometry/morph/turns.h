// How each triangle of a model turns between two poses, and how the model's pieces hang together. Reentrant.
#pragma once

#include "geometry/mesh.h"
#include "geometry/morph/quaternion.h"

// Vertices that are at one place in both poses are one node.
typedef struct TurnNode {
    float ends[2][3];
} TurnNode;

// A piece is a connected set of triangles. One that moves with another hangs from it, by a link between two nodes.
typedef struct TurnPiece {
    uint32_t root;    // The piece that it hangs from in the end. It may be itself.
    uint32_t link[2]; // Unless it is a root: a node of its parent, then one of its own.
    bool has_pins;    // Then it is a root.
} TurnPiece;

typedef struct Turns {
    uint32_t node_count, triangle_count, piece_count;
    TurnNode *nodes;
    uint32_t *vertex_nodes, *corner_nodes;
    uint32_t *node_starts, *node_corners; // The corners at each node.

    Quaternion *rotations; // For each triangle. Neighbours turn the same way round.
    double *areas;         // For each triangle, the mean of both poses'.
    bool *pins;            // For each node: it stays where it is.
    uint32_t *node_pieces;
    TurnPiece *pieces;
    uint32_t *piece_order; // Parents come before their children.
} Turns;

// For the vertices and triangles of `topology`. The caller frees *out, after a failure too. Uses parallel_for().
MUST_USE bool turns_find(const Mesh *topology, const float *from, const float *to, Turns *out, Error *err);
void turns_free(Turns *turns);

static inline Vec3 turns_edge(const Turns *turns, int pose, uint32_t from, uint32_t to)
{
    return vec3_sub(vec3_load(turns->nodes[to].ends[pose]), vec3_load(turns->nodes[from].ends[pose]));
}

// That of one of its triangles, of which it must have some.
static inline Quaternion turns_at_node(const Turns *turns, uint32_t node)
{
    assert(turns->node_starts[node] < turns->node_starts[node + 1]);
    return turns->rotations[turns->node_corners[turns->node_starts[node]] / 3];
}
