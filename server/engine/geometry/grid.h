// A field sampled on a regular grid. All reentrant.
#pragma once

#include "base/memory.h"
#include "base/vec.h"

typedef struct Grid {
    int samples[3]; // Along each axis, not counting the apron: cells + 1.
    bool apron;     // One more sample lies beyond each side, so that neighbouring grids agree on border normals.
    float *values;  // Finite; x fastest, then y, then z, the apron included.
    Vec3 origin;    // Sample (i, j, k) lies at origin + i·axes[0] + j·axes[1] + k·axes[2].
    Vec3 axes[3];
} Grid;

// Values are uninitialised; the origin is zero and the axes are the unit ones. On failure *out is empty.
MUST_USE bool grid_alloc(const int samples[3], bool apron, Grid *out, Error *err);
void grid_free(Grid *grid);

// The box around the samples, without the apron.
Box grid_bounds(const Grid *grid);

// The level that best parts the values into a low and a high class, given the lowest and the highest of them.
double grid_natural_level(const Grid *grid, double lowest, double highest);

// How many values apart neighbours along `axis` are.
static inline ptrdiff_t grid_stride(const Grid *grid, int axis)
{
    ptrdiff_t stride = 1;
    for (int inner = 0; inner < axis; inner++)
        stride *= grid->samples[inner] + 2 * grid->apron;
    return stride;
}

// The apron is at -1 and at samples[axis].
static inline float *grid_at(const Grid *grid, int x, int y, int z)
{
    int apron = grid->apron;
    return grid->values + (x + apron) + (y + apron) * grid_stride(grid, 1) + (z + apron) * grid_stride(grid, 2);
}
