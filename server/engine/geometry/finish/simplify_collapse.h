// Edge collapses within one block of a mesh. Blocks may run at once.
#pragma once

#include "geometry/finish/simplify_blocks.h"
#include "geometry/finish/simplify_error.h"

// The squared distance to a vertex's planes, weighted by twice their areas: d·A·d + 2b·d + c at an offset d from the
// vertex. Being centred on the vertex is what lets floats do.
typedef struct Quadric {
    F32x4 diagonal;     // Of A: xx, yy, zz.
    F32x4 off_diagonal; // xy, yz, zx.
    F32x4 linear;       // b, then c.
    F32x4 normal; // The sum of the normals of the vertices that it stands for, by area; then how many it has absorbed.
} Quadric;

// The cost of a vertex that cannot be removed.
#define COST_STUCK INFINITY

// A vertex collapses only into another of its group. Each cap is a group, numbered from 1.
enum { GROUP_SURFACE = 0, GROUP_PINNED = UINT8_MAX };

// One pass over all the blocks. Lengths are in units of a typical edge of the input.
typedef struct CollapseRound {
    const Mesh *input;
    float scale;             // From the input's units. A power of two, so that positions come back exactly.
    const Color *shades[2];  // The attributes whose edges are kept, or NULL.
    const ErrorBound *bound; // NULL if there is none.
    const uint8_t *groups;   // By vertex number. NULL if all are GROUP_SURFACE.
    LiveMesh mesh;
    Partition partition;
    Quadric *quadrics;   // By vertex number. The first round sets them.
    uint32_t *survivors; // By vertex number: what the vertex was collapsed into, or else itself.
    bool first, optimise_positions;
    float least_cost, most_cost; // Sweeps rise from one to the other.
} CollapseRound;

// Makes up to `quota` collapses, and brings the costs of the block's vertices up to date.
SIMD_DECLARE(bool, collapse_block, (const CollapseRound *round, uint32_t index, uint32_t quota, Error *err));
