// Finer cells around the balls that are too small for the lattice. All reentrant.
#pragma once

#include "geometry/balls/octree.h"

// Replaces the triangles of the cells around those balls. The mesh is the block's own, in cells from its corner.
// Neighbouring blocks get the same vertices on the side that they share, bit for bit.
// The caller frees the mesh, after a failure too.
MUST_USE bool refine_block(const BallBlocks *blocks, const BallBlock *block, Refinement refinement, Mesh *mesh,
                           Error *err);
