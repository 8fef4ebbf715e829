#include "geometry/morph/heat.h"

enum { LINE_VECTORS = LOTS / 4 };
_Static_assert(LOTS % 4 == 0, "a line of lots is a whole number of vectors");

// Convolves along the slowest axis and makes it the fastest, so that three passes restore the order.
static void spread_and_turn(const Heat *heat, const double *from, double *to)
{
    for (int line = 0; line < LOTS * LOTS; line++) {
        F64x4 sums[LINE_VECTORS] = {0};
        for (int lot = 0; lot < LOTS; lot++) {
            double amount = from[lot * LOTS * LOTS + line];
            if (amount == 0)
                continue;
            for (int part = 0; part < LINE_VECTORS; part++) {
                F64x4 weights;
                memcpy(&weights, &heat->kernel[lot][4 * part], sizeof weights);
                sums[part] += amount * weights;
            }
        }
        for (int part = 0; part < LINE_VECTORS; part++) {
            F64x4 sum = sums[part];
            memcpy(&to[line * LOTS + 4 * part], &sum, sizeof sum);
        }
    }
}

void SIMD(heat_spread)(Heat *heat, const double *from, double *to)
{
    spread_and_turn(heat, from, to);
    spread_and_turn(heat, to, heat->scratch);
    spread_and_turn(heat, heat->scratch, to);
}
