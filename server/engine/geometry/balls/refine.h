// Finer cells around the balls that are too small for the lattice. All reentrant.
#pragma once

#include "geometry/balls/blocks.h"

// Refining around a ball changes no cell that is farther than this from the ball's own.
enum { REFINE_MARGIN = 3 };

// Whether the lattice's own samples give the ball about its right size.
bool refine_is_needless(const LatticeBall *ball);

// Whether cells small enough for the ball can be told apart in float32, where it lies.
bool refine_is_possible(const LatticeBall *ball);

typedef struct Refinement {
    const uint64_t *balls; // In the low 32 bits of each: all that are refined within REFINE_MARGIN of the block.
    size_t count;
    double detail; // The fewest cells in such a ball's radius. The same for every block.
} Refinement;

// Replaces the triangles of the cells around those balls. The mesh is the block's own, in cells from its corner.
// Neighbouring blocks get the same vertices on the side that they share, bit for bit.
// The caller frees the mesh, after a failure too.
MUST_USE bool refine_block(const BallBlocks *blocks, const BallBlock *block, Refinement refinement, Mesh *mesh,
                           Error *err);
