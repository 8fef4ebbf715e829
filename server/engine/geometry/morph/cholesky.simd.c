// The kernels of cholesky.c.
#include "geometry/morph/cholesky.h"

// The factor is far larger than the cache, and panels read it in too many short runs for the processor to follow.
enum { ENTRIES_AHEAD = 512 };

ALWAYS_INLINE void prefetch_entry(const Cholesky *factor, size_t entry)
{
    if (entry < factor->starts[factor->size]) {
        __builtin_prefetch(&factor->values[entry]);
        __builtin_prefetch(&factor->rows[entry]);
    }
}

ALWAYS_INLINE void forward_panel(const Cholesky *factor, int first, int width, F64x4 *sides)
{
    F64x4 known[PANEL_COLUMNS];
    const double *below[PANEL_COLUMNS];
    for (int k = 0; k < width; k++) {
        known[k] = sides[first + k];
        below[k] = cholesky_below_panel(factor, first, width, k);
        for (int later = k + 1; later < width; later++)
            sides[first + later] -= below[k][later - width] * known[k];
    }
    const int *rows = factor->rows + factor->starts[first + width - 1];
    for (size_t at = 0, count = factor->starts[first + width] - factor->starts[first + width - 1]; at < count; at++) {
        prefetch_entry(factor, factor->starts[first] + width * at + ENTRIES_AHEAD);
        F64x4 sum = below[0][at] * known[0];
        for (int k = 1; k < width; k++)
            sum += below[k][at] * known[k];
        sides[rows[at]] -= sum;
    }
}

void SIMD(cholesky_forward)(const Cholesky *factor, int first, int end, F64x4 *sides)
{
    for (int column = first; column < end;) {
        if (MIN(factor->spans[column], end - column) >= PANEL_COLUMNS) {
            forward_panel(factor, column, PANEL_COLUMNS, sides);
            column += PANEL_COLUMNS;
        } else {
            forward_panel(factor, column++, 1, sides);
        }
    }
}

// The nearest rows, which were solved last, are read last.
ALWAYS_INLINE void backward_panel(const Cholesky *factor, int first, int width, F64x4 *sides)
{
    F64x4 sums[PANEL_COLUMNS];
    const double *below[PANEL_COLUMNS];
    for (int k = 0; k < width; k++) {
        sums[k] = sides[first + k] * (1 / factor->diagonal[first + k]);
        below[k] = cholesky_below_panel(factor, first, width, k);
    }
    const int *rows = factor->rows + factor->starts[first + width - 1];
    for (size_t at = factor->starts[first + width] - factor->starts[first + width - 1]; at--;) {
        prefetch_entry(factor, factor->starts[first] + width * at - ENTRIES_AHEAD);
        F64x4 known = sides[rows[at]];
        for (int k = 0; k < width; k++)
            sums[k] -= below[k][at] * known;
    }
    for (int k = width - 1; k >= 0; k--) {
        for (int later = k + 1; later < width; later++)
            sums[k] -= below[k][later - width] * sums[later];
        sides[first + k] = sums[k];
    }
}

void SIMD(cholesky_backward)(const Cholesky *factor, int first, int end, F64x4 *sides)
{
    while (end > first) {
        if (end - first >= PANEL_COLUMNS && factor->spans[end - PANEL_COLUMNS] >= PANEL_COLUMNS) {
            end -= PANEL_COLUMNS;
            backward_panel(factor, end, PANEL_COLUMNS, sides);
        } else {
            backward_panel(factor, --end, 1, sides);
        }
    }
}
