// The octree of a block, whose cells are split until samples fall inside the small balls that they touch. All
// reentrant.
//
// It is restricted: leaves that share a face or an edge differ by one level at most (Von Herzen and Barr, "Accurate
// Triangulations of Deformed, Intersecting Surfaces", 1987).
#pragma once

#include <math.h>
#include <stdlib.h>

#include "geometry/balls/blocks.h"
#include "geometry/mesher/lattice.h"

// Coordinates are whole numbers of units from the block's corner, and a float holds each of them exactly.
enum { CELL_BITS = 19, CELL_UNITS = 1 << CELL_BITS };

// The tree's root starts one cell before the block, as the cells around the block bear on those in it.
enum { ROOT_CELLS = 32, ROOT_BITS = CELL_BITS + 5 };
_Static_assert(BLOCK_CELLS + 2 <= ROOT_CELLS, "the root holds the block and its neighbouring cells");

// A leaf has room for this many distinct vertex coordinates along a side, at the least.
enum { LEAF_QUANTA = 16 };

// Sets of a cube's points, with a bit per cell_point(). A cube that has its centre is split.
enum { CORNER_POINTS = 0x5140145, CENTRE_POINT = 1 << 13, CHILD_POINTS = 0x361B /* The corners of its first child. */ };

typedef struct OctreeCube {
    int32_t low[3], size;
} OctreeCube;

// A cube that is split. It has the numbers of those children that are split too, and 0 for the others.
typedef struct OctreeBranch {
    uint32_t children[8];
} OctreeBranch;

// Branch 0 stands for every cube that is not split, and has no children.
enum { ROOT_BRANCH = 1 };

typedef struct Octree {
    OctreeBranch *branches;
    uint32_t count;
    uint32_t split_cells[ROOT_CELLS][ROOT_CELLS]; // From the root's corner: by z and y, a bit for each x.
} Octree;

// Refining around a ball changes no cell that is farther than this from the ball's own.
enum { REFINE_MARGIN = 3 };

// Whether the lattice's own samples give the ball about its right size.
bool octree_is_needless(const LatticeBall *ball);

// Whether cells small enough for the ball can be told apart in float32, where it lies.
bool octree_can_resolve(const LatticeBall *ball);

typedef struct Refinement {
    const uint64_t *balls; // In the low 32 bits of each: all that are refined within REFINE_MARGIN of the block.
    size_t count;
    double detail; // The fewest cells in such a ball's radius. The same for every block.
} Refinement;

// The tree starts zeroed. The caller frees its branches, after a failure too.
MUST_USE bool octree_build(Octree *tree, const BallBlocks *blocks, const BallBlock *block, Refinement refinement,
                           Error *err);

// A power of two such that coordinates this many units apart stay apart in the finished mesh, near a lattice point.
static inline int32_t quantum_near(const int32_t sample[3], int32_t margin)
{
    int32_t farthest = MAX(MAX(abs(sample[0]), abs(sample[1])), abs(sample[2])) + margin;
    int32_t float_step = farthest / ((1 << FLOAT_FRACTION_BITS) / CELL_UNITS);
    return float_step ? 2 << (31 - __builtin_clz((unsigned)float_step)) : 1;
}

// From the ball's centre to the cube, in cells. Every step is exact up to the squares, so all blocks agree on it.
ALWAYS_INLINE double squared_distance(const LatticeBall *ball, const BallBlock *block, OctreeCube cube)
{
    double square = 0, half = 0.5 * cube.size / CELL_UNITS;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        double middle = (block->corner[axis] - ball->cell[axis]) + ((double)cube.low[axis] / CELL_UNITS + half);
        double gap = fabs(middle - ball->fraction[axis]) - half;
        square += (gap + fabs(gap)) * (gap + fabs(gap)) / 4; // No branch, which would be hard to predict.
    }
    return square;
}

// A cube's points, given which of the 3×3×3 cubes around it are split: those share with it all of their own.
static inline uint32_t points_beside(uint32_t split)
{
    enum { MIDDLE_X = 0x2492492, MIDDLE_Y = 0x0E07038, MIDDLE_Z = 0x003FE00 };
    split |= (split & MIDDLE_X) << 1 | (split & MIDDLE_X) >> 1;
    split |= (split & MIDDLE_Y) << 3 | (split & MIDDLE_Y) >> 3;
    split |= (split & MIDDLE_Z) << 9 | (split & MIDDLE_Z) >> 9;
    return split | CORNER_POINTS;
}

static inline uint32_t points_of_cell(const Octree *tree, const int cell[3])
{
    uint32_t split = 0;
    for (int row = 0; row < 9; row++)
        split |= (tree->split_cells[cell[2] + row / 3][cell[1] + row % 3] >> cell[0] & 7) << 3 * row;
    return points_beside(split);
}

// The cells in one of the block's rows that have more points than their corners, a bit for each x.
static inline uint32_t changed_cells(const Octree *tree, int y, int z)
{
    uint32_t changed = 0;
    for (int row = 0; row < 9; row++) {
        uint32_t split = tree->split_cells[z + row / 3][y + row % 3];
        bool is_diagonal = row / 3 != 1 && row % 3 != 1;
        changed |= is_diagonal ? split >> 1 : split | split >> 1 | split >> 2;
    }
    return changed;
}
