// A min-max pyramid: the range of some values over any box of blocks, from a few look-ups. Reentrant.
#pragma once

#include "geometry/region.h"

typedef struct Pyramid {
    int blocks[3];
    Interval *ranges; // Of each block, with x fastest; then of each coarser level. The owner frees them.
} Pyramid;

// The caller then fills in the blocks' ranges, and finishes it.
MUST_USE bool pyramid_create(const int blocks[3], Pyramid *out, Error *err);
void pyramid_finish(Pyramid *pyramid);

// Holds at least the blocks from `first` to `last`.
Interval pyramid_range(const Pyramid *pyramid, const int first[3], const int last[3]);
