#include "geometry/morph/probe.h"
#include "geometry/morph/tween_kernels.h"

// Cells: room for the level to be corrected, and for the samples that softening and normals read.
#define BAND 1.5f

// A block is one vector of samples along x, and one knot spacing along y and z. These are its four edges along x.
typedef struct Block {
    F32x8 edges[2][2]; // By z and y.
} Block;
_Static_assert(LANES == 2 * KNOT_SPACING, "a block spans three knots along x");

// Follows the matter at eight points back to the first body and on to the second.
ALWAYS_INLINE F32x8 blend_depths(const Tween *tween, const F32x8 points[3], const F32x8 moves[3])
{
    F32x8 starts[3], ends[3];
    for (int axis = 0; axis < 3; axis++) {
        starts[axis] = points[axis] - tween->t * moves[axis];
        ends[axis] = starts[axis] + moves[axis];
    }
    return tween->weights[0] * probe_depth(tween->depths[0], starts) +
           tween->weights[1] * probe_depth(tween->depths[1], ends);
}

void SIMD(tween_blend_knots)(const Tween *tween, int z)
{
    const Flow *flow = &tween->flow;
    for (int y = 0; y < flow->knots[1]; y++)
        for (int x = 0; x < flow->knots[0]; x += LANES) {
            F32x8 moves[3], points[3] = {f32x8_from_int((LANE_INDICES + x) * KNOT_SPACING),
                                         f32x8_all((float)y * KNOT_SPACING), f32x8_all((float)z * KNOT_SPACING)};
            for (int axis = 0; axis < 3; axis++)
                moves[axis] = f32x8_load(flow_row(flow, axis, y, z) + x);
            f32x8_store(flow_row(flow, KNOT_DEPTH, y, z) + x, blend_depths(tween, points, moves));
        }
}

ALWAYS_INLINE F32x8 halves(float low, float high)
{
    return (F32x8){low, low, low, low, high, high, high, high};
}

ALWAYS_INLINE Block block_at(const Flow *flow, int channel, int x, int y, int z)
{
    F32x8 shares = f32x8_from_int(LANE_INDICES % KNOT_SPACING) / KNOT_SPACING;
    Block block;
    for (int k = 0; k < 2; k++)
        for (int j = 0; j < 2; j++) {
            const float *knots = flow_row(flow, channel, y + j, z + k) + x;
            block.edges[k][j] = f32x8_mix(halves(knots[0], knots[1]), halves(knots[1], knots[2]), shares);
        }
    return block;
}

ALWAYS_INLINE F32x8 block_row(const Block *block, int j, int k)
{
    F32x8 up = f32x8_all((float)j / KNOT_SPACING), back = f32x8_all((float)k / KNOT_SPACING);
    return f32x8_mix(f32x8_mix(block->edges[0][0], block->edges[1][0], back),
                     f32x8_mix(block->edges[0][1], block->edges[1][1], back), up);
}

// Depth changes by about a cell per cell, and every sample of a block is within √2/2 spacings of one of its edges.
// A wrong guess costs some detail, never a crack: the knots stand in for the samples.
ALWAYS_INLINE bool is_near_surface(const Block *depths, float level)
{
    F32x8 least = depths->edges[0][0], most = least;
    for (int edge = 1; edge < 4; edge++) {
        least = f32x8_min(least, depths->edges[edge / 2][edge % 2]);
        most = f32x8_max(most, depths->edges[edge / 2][edge % 2]);
    }
    float slack = (float)M_SQRT1_2 * KNOT_SPACING + BAND;
    return i32x8_bits(WHERE(least, <, level + slack) & WHERE(most, >, level - slack)) != 0;
}

static void sample_block(const Tween *tween, int x, int y, int z)
{
    Block flows[3];
    for (int axis = 0; axis < 3; axis++)
        flows[axis] = block_at(&tween->flow, axis, x / KNOT_SPACING, y / KNOT_SPACING, z / KNOT_SPACING);
    for (int k = 0; k < KNOT_SPACING; k++)
        for (int j = 0; j < KNOT_SPACING; j++) {
            F32x8 points[3] = {f32x8_from_int(LANE_INDICES + x), f32x8_all((float)(y + j)), f32x8_all((float)(z + k))};
            F32x8 moves[3] = {block_row(&flows[0], j, k), block_row(&flows[1], j, k), block_row(&flows[2], j, k)};
            f32x8_store(grid_at(&tween->blend, x, y + j, z + k), blend_depths(tween, points, moves) - tween->level);
        }
}

ALWAYS_INLINE void interpolate_block(const Grid *blend, const Block *depths, float level, int x, int y, int z)
{
    for (int k = 0; k < KNOT_SPACING; k++)
        for (int j = 0; j < KNOT_SPACING; j++)
            f32x8_store(grid_at(blend, x, y + j, z + k), block_row(depths, j, k) - level);
}

void SIMD(tween_blend_slab)(const Tween *tween, int z)
{
    // A copy, which the compiler knows that no store changes.
    const Grid blend = tween->blend;
    for (int y = 0; y + 1 < tween->flow.knots[1]; y++)
        for (int x = 0; x + 1 < tween->flow.knots[0]; x += 2) {
            Block depths = block_at(&tween->flow, KNOT_DEPTH, x, y, z);
            if (is_near_surface(&depths, tween->level))
                sample_block(tween, x * KNOT_SPACING, y * KNOT_SPACING, z * KNOT_SPACING);
            else
                interpolate_block(&blend, &depths, tween->level, x * KNOT_SPACING, y * KNOT_SPACING, z * KNOT_SPACING);
        }
}
