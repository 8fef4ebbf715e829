// The rigid morph: poses of one model, blended so that the parts which turn keep their size. What is made is never
// changed, so any number of threads may take frames from it.
#pragma once

#include "geometry/morph/cholesky.h"
#include "geometry/morph/turns.h"

// For LANES triangles or links. Each has a rotation, and two vectors that turn with it.
typedef struct TurningBlock {
    float axes[3][LANES], half_angles[LANES]; // Of the rotation, less the model's mean one.
    float starts[2][3][LANES];                // The vectors in the first pose,
    float ends[2][3][LANES];                  // in the second,
    float unturned[2][3][LANES];              // and in the second with the rotation undone.
} TurningBlock;

// A link, or else a root, which stays where its pins are or keeps the centre of all that hangs from it on a straight
// line.
typedef struct RigidPiece {
    uint32_t number, root;
    uint32_t parent, rows[2];
    bool has_pins;
} RigidPiece;

// A node's row is its place in the factor. The nodes that are held share one more row, past the last.
typedef struct RigidPair {
    uint32_t vertex_count, triangle_count, piece_count;
    Quaternion mean_rotation;
    TurningBlock *blocks; // The triangles, then the pieces' links.
    uint32_t *corner_rows, *vertex_rows, *vertex_pieces;
    double *row_areas; // The share of its root's whole area that each row has.
    uint32_t *row_pieces;
    double *piece_areas; // Likewise.
    RigidPiece *pieces;  // Parents come before their children.
    Cholesky factor;
} RigidPair;

// For the vertices and triangles of `topology`. The caller frees *out, after a failure too. Uses parallel_for().
MUST_USE bool rigid_pair_create(const Mesh *topology, const float *from, const float *to, RigidPair *out, Error *err);
void rigid_pair_free(RigidPair *pair);
size_t rigid_pair_bytes(const RigidPair *pair);

// About what a pair takes for a surface of this size; the most that making it takes besides; and likewise for a frame.
typedef struct RigidBytes {
    size_t pair, making, frame;
} RigidBytes;
RigidBytes rigid_estimate_bytes(size_t vertex_count, size_t triangle_count);

// Moves the vertices of the straight blend at `t` to where this one has them. Uses parallel_for().
MUST_USE bool rigid_bend(const RigidPair *pair, double t, float *positions, Error *err);

// The rest is rigid_blend.c's kernel.

// How far each of a block's vectors, turned and blended, is from its straight blend.
typedef struct TurningExcess {
    float vectors[2][3][LANES];
} TurningExcess;

// `mean` is the mean rotation at `t`, by row and column.
SIMD_DECLARE(void, rigid_turn_blocks,
             (const TurningBlock *blocks, size_t count, float t, const float mean[3][3], TurningExcess *out));
