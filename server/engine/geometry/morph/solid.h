// Any heap of triangles as a solid: a grid of depth, the distance below the surface in cells.
#pragma once

#include "geometry/grid.h"

// Triangles whose positions are in the grid's samples, all at least SOLID_MARGIN inside it.
typedef struct Soup {
    const float *positions;
    const uint32_t *indices;
    uint32_t triangle_count;
} Soup;

enum { SOLID_MARGIN = 2 };

// Fills `depth`, which has no apron: positive inside. Holes are capped, winding may be inside out, cavities stay,
// and sheets and walls too thin for the grid are thickened until it holds them. Some sample is always solid.
// Reentrant; uses parallel_for().
MUST_USE bool solid_from_soup(const Soup *soup, Grid *depth, Error *err);
