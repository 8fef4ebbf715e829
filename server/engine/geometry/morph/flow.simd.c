#include "geometry/morph/flow.h"

// Sums `vectors` vectors of each row at once, in registers.
ALWAYS_INLINE void sum_columns(RowSum sum, size_t first, int vectors, float *out)
{
    F32x8 totals[4] = {0};
    for (int row = 0; row < sum.count; row++) {
        float weight = sum.weights[row * sum.weight_stride];
        for (int i = 0; weight != 0 && i < vectors; i++)
            totals[i] += weight * f32x8_load(sum.rows + row * sum.row_stride + first + i * LANES);
    }
    for (int i = 0; i < vectors; i++)
        f32x8_store(out + first + i * LANES, totals[i]);
}

void SIMD(flow_sum_rows)(RowSum sum, float *out)
{
    size_t first = 0;
    for (; first + 4 * LANES <= sum.width; first += 4 * LANES)
        sum_columns(sum, first, 4, out);
    for (; first < sum.width; first += LANES)
        sum_columns(sum, first, 1, out);
}
