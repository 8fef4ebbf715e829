// The blocks of a sampling lattice that balls reach, and the field in each. All reentrant.
#pragma once

#include "base/index_map.h"
#include "base/simd.h"
#include "geometry/balls/balls.h"

// With its apron, a block's row of samples is four whole vectors.
enum { BLOCK_CELLS = 29, BLOCK_SAMPLES = BLOCK_CELLS + 3 };
enum { BLOCK_VALUES = BLOCK_SAMPLES * BLOCK_SAMPLES * BLOCK_SAMPLES };

// Floats near x are at most x / 2^FLOAT_FRACTION_BITS apart.
enum { FLOAT_FRACTION_BITS = 23 };

// A ball in cells. Whole cells and fractions are kept apart so that its distance from a sample has the same bits
// whichever block asks.
typedef struct LatticeBall {
    int32_t cell[3];
    float fraction[3];
    float reach; // 0 for a ball that is left out.
    float size;  // The radius of the solid that it would make, or carve, alone.
} LatticeBall;

typedef struct BallBlock {
    int32_t corner[3];       // A multiple of BLOCK_CELLS.
    int32_t low[3], high[3]; // The field is zero outside these samples, which may lie outside the block.
    size_t first, count;     // Its range of `members`.
} BallBlock;

// Starts as {0}.
typedef struct BallBlocks {
    const Balls *balls;
    LatticeBall *placed; // One for each ball.
    BallBlock *all;      // In the order in which the balls first reach them.
    size_t count;
    uint32_t *members; // Each block's balls, in their own order.
    IndexMap corners;  // Each block's place in `all`.
} BallBlocks;

// Sample (0, 0, 0) lies at the particles' origin. A ball that is tiny beside a cell is left out, unless it has at least
// `kept_radius`. The caller frees *out with blocks_free(), even on failure.
MUST_USE bool blocks_gather(const Balls *balls, double cell_size, double kept_radius, BallBlocks *out, Error *err);
void blocks_free(BallBlocks *blocks);

// The corner, along one axis, of the block in which a cell lies.
static inline int32_t blocks_corner_of(int32_t cell)
{
    return (cell >= 0 ? cell : cell - (BLOCK_CELLS - 1)) / BLOCK_CELLS * BLOCK_CELLS;
}

// NULL if no ball reaches it.
const BallBlock *blocks_find(const BallBlocks *blocks, const int32_t corner[3]);

// Samples the part of a block that its balls reach into `values`, which has room for BLOCK_VALUES. The grid has
// an apron and unit axes, its origin is zero, and its sample (0, 0, 0) is the lattice's sample `start`.
MUST_USE bool blocks_sample(const BallBlocks *blocks, const BallBlock *block, float *values, Grid *grid,
                            int32_t start[3], Error *err);

// Adds one ball to a grid, of which the first value is the lattice's sample `first`, and whose rows are whole vectors.
SIMD_DECLARE(void, blocks_add_ball,
             (const LatticeBall *ball, float weight, int falloff, const int32_t first[3], const Grid *grid));

// Some of a block's balls, in their own order.
typedef struct BallSubset {
    const BallBlocks *blocks;
    const BallBlock *block;
    const uint32_t *members;
    size_t count;
} BallSubset;

// In cells from the block's corner.
enum { MOST_SAMPLE_POINTS = 4 * LANES };
typedef struct SamplePoints {
    float at[3][MOST_SAMPLE_POINTS];
    int count;
} SamplePoints;

// The field at each point, into whole vectors. Given all the balls that reach a point, its value has the same bits in
// any block and, at one of the lattice's samples, those that blocks_sample() gives.
SIMD_DECLARE(void, blocks_sample_points, (BallSubset subset, const SamplePoints *points, float *values));

// The direction in which the field falls at a point, of any length.
Vec3 blocks_surface_at(BallSubset subset, Vec3 point);

// The samples along an axis beyond which the ball adds nothing.
static inline int32_t lattice_ball_low(const LatticeBall *ball, int axis)
{
    return ball->cell[axis] - (int32_t)(ball->reach - ball->fraction[axis] + 0x1p-10F);
}

static inline int32_t lattice_ball_high(const LatticeBall *ball, int axis)
{
    return ball->cell[axis] + (int32_t)(ball->reach + ball->fraction[axis] + 0x1p-10F);
}
