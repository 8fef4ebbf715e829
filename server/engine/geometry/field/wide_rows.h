// The columns of a tile, taken as many at a time as a wide vector holds.
#pragma once

#include "base/wide.h"
#include "geometry/region.h"

// From column `first` on. Lanes past the last column repeat it.
ALWAYS_INLINE WideIndex wide_column(Columns columns, int first)
{
    WideIndex x = {{columns.starts[first]}};
    for (int i = 1; i < WIDE_PARTS; i++)
        x.part[i] = columns.starts[MIN(first + i, columns.count - 1)];
    return x;
}

#define EACH_WIDE_COLUMN(x, columns)                                                                                   \
    for (Columns x##_left = (columns); x##_left.count > 0; x##_left.count = 0)                                         \
        for (WideIndex x; x##_left.count > 0 && (x = wide_column(x##_left, 0), true);                                  \
             x##_left.starts += MIN(x##_left.count, WIDE_PARTS), x##_left.count -= WIDE_PARTS)

ALWAYS_INLINE F32xN wide_rows_load(TileRows rows, int row, WideIndex x)
{
    return f32xn_load(rows.values + row * rows.stride, x);
}

ALWAYS_INLINE void wide_row_add(float *sums, WideIndex x, F32xN value)
{
    f32xn_store(sums, x, f32xn_load(sums, x) + value);
}
