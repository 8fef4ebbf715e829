// Triangles sorted into slabs of a grid's planes, so that each slab can be worked on alone.
#pragma once

#include "geometry/morph/solid.h"

typedef struct Slabs {
    int axis, planes; // Slab s is planes s·planes and on, across `axis`.
    float reach;      // A triangle belongs to each slab with a plane that comes this near it.
    size_t count;
    size_t *starts; // count + 1 places in `triangles`.
    uint32_t *triangles;
} Slabs;

// Fills in the rest, given `axis`, `planes` and `reach`. Free it however this ends. Reentrant.
MUST_USE bool slabs_sort(Slabs *slabs, const Soup *soup, const Grid *grid, Error *err);
void slabs_free(Slabs *slabs);
