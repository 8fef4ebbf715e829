// The blocks of a sampling lattice that balls reach, and the field in each. All reentrant.
#pragma once

#include "base/index_map.h"
#include "base/simd.h"
#include "geometry/balls/balls.h"

// With its apron, a block's row of samples is four whole vectors.
enum { BLOCK_CELLS = 29, BLOCK_SAMPLES = BLOCK_CELLS + 3 };
enum { BLOCK_VALUES = BLOCK_SAMPLES * BLOCK_SAMPLES * BLOCK_SAMPLES };

// A ball in cells. Whole cells and fractions are kept apart so that its distance from a sample has the same bits
// whichever block asks.
typedef struct LatticeBall {
    int32_t cell[3];
    float fraction[3];
    float reach;
} LatticeBall;

typedef struct Block {
    int32_t corner[3];       // A multiple of BLOCK_CELLS.
    int32_t low[3], high[3]; // The field is zero outside these samples, which may lie outside the block.
    size_t first, count;     // Its share of `members`.
} Block;

// Starts as {0}.
typedef struct Blocks {
    const Balls *balls;
    LatticeBall *placed; // One for each ball.
    Block *all;          // In the order in which the balls first reach them.
    size_t count;
    uint32_t *members; // Each block's balls, in their own order.
    IndexMap corners;  // Each block's place in `all`.
} Blocks;

// Sample (0, 0, 0) lies at the particles' origin. The caller frees *out with blocks_free(), even on failure.
MUST_USE bool blocks_gather(const Balls *balls, double cell_size, Blocks *out, Error *err);
void blocks_free(Blocks *blocks);

// NULL if no ball reaches it.
const Block *blocks_find(const Blocks *blocks, const int32_t corner[3]);

// What each ball's falloff is multiplied by: its strength, or else the size of its strength, alone or times a
// channel of its colour.
typedef enum Channel { CHANNEL_FIELD, CHANNEL_WEIGHT, CHANNEL_RED, CHANNEL_GREEN, CHANNEL_BLUE, CHANNEL_COUNT } Channel;

// Samples the part of a block that its balls reach into `values`, which has room for BLOCK_VALUES. The grid has
// an apron and unit axes, its origin is zero, and its sample (0, 0, 0) is the lattice's sample `start`.
MUST_USE bool blocks_sample(const Blocks *blocks, const Block *block, Channel channel, float *values, Grid *grid,
                            int32_t start[3], Error *err);

// Adds one ball to a grid, of which the first value is the lattice's sample `first`, and whose rows are whole vectors.
SIMD_DECLARE(void, blocks_add_ball,
             (const LatticeBall *ball, float weight, int falloff, const int32_t first[3], const Grid *grid));

// The samples along an axis beyond which the ball adds nothing.
static inline int32_t lattice_ball_low(const LatticeBall *ball, int axis)
{
    return ball->cell[axis] - (int32_t)(ball->reach - ball->fraction[axis] + 0x1p-10F);
}

static inline int32_t lattice_ball_high(const LatticeBall *ball, int axis)
{
    return ball->cell[axis] + (int32_t)(ball->reach + ball->fraction[axis] + 0x1p-10F);
}
