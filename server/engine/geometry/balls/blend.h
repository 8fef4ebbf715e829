// The balls' own values at a mesh's vertices: their mean, weighted by the size of each ball's share of the field.
// Reentrant.
#pragma once

#include "geometry/balls/blocks.h"

// A run of a mesh's vertices that lie in one block.
typedef struct BlockVertices {
    const float *positions; // In cells from the block's corner.
    size_t first, count;
} BlockVertices;

// Fills in each of the mesh's attributes from the entry of `from` in the same place, which has a value for each ball.
SIMD_DECLARE(MUST_USE bool, blocks_blend,
             (const BallBlocks *blocks, const BallBlock *block, const Attribute *from, BlockVertices vertices,
              const Mesh *mesh, Error *err));
