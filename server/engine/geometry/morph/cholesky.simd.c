// The kernels of cholesky.c.
#include "geometry/morph/cholesky.h"

void SIMD(cholesky_forward)(const Cholesky *factor, int first, int end, F64x4 *sides)
{
    const int *rows = factor->rows;
    const double *values = factor->values;
    for (int column = first; column < end; column++) {
        F64x4 known = sides[column];
        for (size_t at = factor->starts[column], stop = factor->starts[column + 1]; at < stop; at++)
            sides[rows[at]] -= values[at] * known;
    }
}

// Two sums, so that one addition need not wait for the last.
void SIMD(cholesky_backward)(const Cholesky *factor, int first, int end, F64x4 *sides)
{
    const int *rows = factor->rows;
    const double *values = factor->values;
    for (int column = end - 1; column >= first; column--) {
        F64x4 even = sides[column] / factor->diagonal[column], odd = {0};
        size_t start = factor->starts[column], at = factor->starts[column + 1];
        for (; at >= start + 2; at -= 2) {
            even -= values[at - 1] * sides[rows[at - 1]];
            odd -= values[at - 2] * sides[rows[at - 2]];
        }
        if (at > start)
            even -= values[start] * sides[rows[start]];
        sides[column] = even + odd;
    }
}
