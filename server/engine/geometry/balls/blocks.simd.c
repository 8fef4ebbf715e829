#include "geometry/balls/blocks.h"

// The squared distance of each sample from the ball along each axis, over its squared reach.
typedef struct Footprint {
    int low[3], high[3];
    float squares[3][BLOCK_SAMPLES];
} Footprint;

ALWAYS_INLINE void footprint_of(const LatticeBall *ball, const int32_t first[3], const Grid *grid, Footprint *out)
{
    for (int axis = 0; axis < 3; axis++) {
        out->low[axis] = MAX(lattice_ball_low(ball, axis) - first[axis], 0);
        out->high[axis] = MIN(lattice_ball_high(ball, axis) - first[axis], grid->samples[axis] + 1);
        for (int at = out->low[axis] & -LANES; at <= out->high[axis]; at += LANES) {
            F32x8 cells = f32x8_from_int(LANE_INDICES + (first[axis] + at - ball->cell[axis]));
            F32x8 offset = (cells - ball->fraction[axis]) * (1 / ball->reach);
            f32x8_store(out->squares[axis] + at, offset * offset);
        }
    }
}

// The rows that the ball reaches in a plane, one bit each.
ALWAYS_INLINE uint32_t rows_reached(const Footprint *print, float plane)
{
    uint32_t rows = 0;
    for (int y = print->low[1] & -LANES; y <= print->high[1]; y += LANES)
        rows |= i32x8_bits(WHERE(f32x8_load(print->squares[1] + y), <, plane)) << y;
    return rows & (UINT32_MAX >> (31 - print->high[1])) & (UINT32_MAX << print->low[1]);
}

ALWAYS_INLINE void add_ball(const Footprint *print, float weight, bool cubic, const Grid *grid)
{
    ptrdiff_t row_stride = grid_stride(grid, 1), plane_stride = grid_stride(grid, 2);
    for (int z = print->low[2]; z <= print->high[2]; z++) {
        float plane = 1 - print->squares[2][z];
        uint32_t rows = rows_reached(print, plane);
        if (!rows)
            continue;
        int first_row = __builtin_ctz(rows), last_row = 31 - __builtin_clz(rows);
        for (int x = print->low[0] & -LANES; x <= print->high[0]; x += LANES) {
            F32x8 column = plane - f32x8_load(print->squares[0] + x);
            float *to = grid->values + z * plane_stride + first_row * row_stride + x;
            for (int y = first_row; y <= last_row; y++, to += row_stride) {
                F32x8 depth = f32x8_max(column - print->squares[1][y], f32x8_all(0));
                f32x8_store(to, f32x8_load(to) + (depth * depth) * (cubic ? depth * weight : f32x8_all(weight)));
            }
        }
    }
}

void SIMD(blocks_add_ball)(const LatticeBall *ball, float weight, int falloff, const int32_t first[3], const Grid *grid)
{
    Footprint print;
    footprint_of(ball, first, grid, &print);
    if (print.low[1] > print.high[1])
        return;
    if (falloff == 3)
        add_ball(&print, weight, true, grid);
    else
        add_ball(&print, weight, false, grid);
}
