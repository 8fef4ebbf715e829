#include "geometry/balls/blocks.h"

// The squared distance of each sample from the ball along each axis, over its squared reach.
typedef struct BallFootprint {
    int low[3], high[3];
    float squares[3][BLOCK_SAMPLES];
} BallFootprint;

// `cells` are counted from the ball's own.
ALWAYS_INLINE F32x8 squared_offset(const LatticeBall *ball, int axis, F32x8 cells)
{
    F32x8 offset = (cells - ball->fraction[axis]) * (1 / ball->reach);
    return offset * offset;
}

// `base` is 1 less the squared offsets along z, x and y. They are always subtracted in that order, for equal bits.
ALWAYS_INLINE F32x8 falloff_of(F32x8 base, float weight, bool cubic)
{
    base = f32x8_max(base, f32x8_all(0));
    return (base * base) * (cubic ? base * weight : f32x8_all(weight));
}

ALWAYS_INLINE void footprint_of(const LatticeBall *ball, const int32_t first[3], const Grid *grid, BallFootprint *out)
{
    for (int axis = 0; axis < 3; axis++) {
        out->low[axis] = MAX(lattice_ball_low(ball, axis) - first[axis], 0);
        out->high[axis] = MIN(lattice_ball_high(ball, axis) - first[axis], grid->samples[axis] + 1);
        for (int at = out->low[axis] & -LANES; at <= out->high[axis]; at += LANES) {
            F32x8 cells = f32x8_from_int(LANE_INDICES + (first[axis] + at - ball->cell[axis]));
            f32x8_store(out->squares[axis] + at, squared_offset(ball, axis, cells));
        }
    }
}

// The rows that the ball reaches in a plane, one bit each.
ALWAYS_INLINE uint32_t rows_reached(const BallFootprint *footprint, float plane)
{
    uint32_t rows = 0;
    for (int y = footprint->low[1] & -LANES; y <= footprint->high[1]; y += LANES)
        rows |= i32x8_bits(WHERE(f32x8_load(footprint->squares[1] + y), <, plane)) << y;
    return rows & (UINT32_MAX >> (31 - footprint->high[1])) & (UINT32_MAX << footprint->low[1]);
}

ALWAYS_INLINE void add_ball(const BallFootprint *footprint, float weight, bool cubic, const Grid *grid)
{
    ptrdiff_t row_stride = grid_stride(grid, 1), plane_stride = grid_stride(grid, 2);
    for (int z = footprint->low[2]; z <= footprint->high[2]; z++) {
        float plane = 1 - footprint->squares[2][z];
        uint32_t rows = rows_reached(footprint, plane);
        if (!rows)
            continue;
        int first_row = __builtin_ctz(rows), last_row = 31 - __builtin_clz(rows);
        for (int x = footprint->low[0] & -LANES; x <= footprint->high[0]; x += LANES) {
            F32x8 column = plane - f32x8_load(footprint->squares[0] + x);
            float *to = grid->values + z * plane_stride + first_row * row_stride + x;
            for (int y = first_row; y <= last_row; y++, to += row_stride)
                f32x8_store(to, f32x8_load(to) + falloff_of(column - footprint->squares[1][y], weight, cubic));
        }
    }
}

void SIMD(blocks_add_ball)(const LatticeBall *ball, float weight, int falloff, const int32_t first[3], const Grid *grid)
{
    BallFootprint footprint;
    footprint_of(ball, first, grid, &footprint);
    if (footprint.low[1] > footprint.high[1])
        return;
    if (falloff == 3)
        add_ball(&footprint, weight, true, grid);
    else
        add_ball(&footprint, weight, false, grid);
}

void SIMD(blocks_sample_points)(BallSubset subset, const SamplePoints *points, float *values)
{
    const Balls *balls = subset.blocks->balls;
    for (int first = 0; first < points->count; first += LANES) {
        F32x8 sum = f32x8_all(0);
        for (const uint32_t *member = subset.members; member < subset.members + subset.count; member++) {
            const LatticeBall *ball = &subset.blocks->placed[*member];
            F32x8 squares[3];
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++) {
                float corner = (float)(subset.block->corner[axis] - ball->cell[axis]);
                squares[axis] = squared_offset(ball, axis, f32x8_load(points->at[axis] + first) + corner);
            }
            F32x8 base = 1 - squares[2] - squares[0] - squares[1];
            sum += falloff_of(base, balls_strength(balls, *member), balls->falloff == 3);
        }
        f32x8_store(values + first, sum);
    }
}
