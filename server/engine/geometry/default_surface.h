// The surface that a volume shows when no level is given. Reentrant.
#pragma once

#include "geometry/grid.h"

// That which the grid declares; else the zero of a signed distance; else the level that best parts the samples into a
// low and a high class, with stray voxels and padding left out. `padding` is NaN to have that recognised too. The range
// must be known. Uses parallel_for().
MUST_USE bool default_surface(const Grid *grid, double padding, Isosurface *out, Error *err);
