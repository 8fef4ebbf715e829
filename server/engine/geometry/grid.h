// A field sampled on a regular grid. All reentrant.
#pragma once

#include "base/memory.h"
#include "base/scalar.h"
#include "base/vec.h"

// The ends of a grid's finite samples. NaN and -∞ stand for `lowest`, and +∞ for `highest`: NaN marks where a scan or a
// simulation has no data, so it lies outside the solid at every level.
typedef struct SampleRange {
    bool known; // The rest is unset until grid_find_range().
    bool has_non_finite;
    double lowest, highest;
} SampleRange;

typedef struct Isosurface {
    double level; // Solid is `value > level`.
    bool closed;  // Caps the solid where it meets the grid's sides, 1/256 of a cell outside them.
    bool below;   // Solid is `value < level` instead.
    bool has_padding;
    double padding; // Marks samples with no data. They are not solid, and unless `closed` no surface faces them.
} Isosurface;

// The engine's own fields are finite floats. A volume has the type and the values of its file or array.
typedef struct Grid {
    int samples[3]; // Along each axis, not counting the apron: cells + 1.
    bool apron;     // One more sample lies beyond each side, so that neighbouring grids agree on border normals.
    union {         // x fastest, then y, then z, the apron included.
        float *values;
        const void *data; // Of any type, at any alignment.
    };
    Vec3 origin; // Sample (i, j, k) lies at origin + i·axes[0] + j·axes[1] + k·axes[2].
    Vec3 axes[3];
    Scalar type;
    bool borrowed; // The samples are someone else's: they are only read, and grid_free() leaves them.
    SampleRange range;
    bool declares_surface; // Its file says where the solid is,
    Isosurface surface;    // namely here.
} Grid;

// Uninitialised floats; the origin is zero and the axes are the unit ones. On failure *out is empty.
MUST_USE bool grid_alloc(const int samples[3], bool apron, Grid *out, Error *err);
void grid_free(Grid *grid);

// The same samples, for as long as `grid` keeps them.
static inline Grid grid_borrow(const Grid *grid)
{
    Grid view = *grid;
    view.borrowed = true;
    return view;
}

// The box around the samples, without the apron.
Box grid_bounds(const Grid *grid);

// Reads every sample, unless the range is known already. Fails if none is finite. Uses parallel_for().
MUST_USE bool grid_find_range(Grid *grid, Error *err);

// The range of each of `count` blocks that follow each other along x, from x = 0. Each is `cells` wide, shares its last
// sample with the next, and spans these rows and planes, both ends included. The grid's range must be known.
MUST_USE bool grid_block_ranges(const Grid *grid, const int rows[2], const int planes[2], int cells, int count,
                                SampleRange *out, Error *err);

// One row as finite floats, at any alignment. A volume's range must be known.
void grid_read_floats(const Grid *grid, int y, int z, void *to);

// What a sample stands for.
static inline double sample_range_clamp(const SampleRange *range, double value)
{
    return value > range->lowest ? MIN(value, range->highest) : range->lowest;
}

// How many samples apart neighbours along `axis` are; for axis 3, how many there are.
static inline ptrdiff_t grid_stride(const Grid *grid, int axis)
{
    ptrdiff_t stride = 1;
    for (int inner = 0; inner < axis; inner++)
        stride *= grid->samples[inner] + 2 * grid->apron;
    return stride;
}

// The apron is at -1 and at samples[axis].
static inline ptrdiff_t grid_index(const Grid *grid, int x, int y, int z)
{
    int apron = grid->apron;
    return (x + apron) + (y + apron) * grid_stride(grid, 1) + (z + apron) * grid_stride(grid, 2);
}

static inline float *grid_at(const Grid *grid, int x, int y, int z)
{
    assert(grid->type == SCALAR_FLOAT);
    return grid->values + grid_index(grid, x, y, z);
}

// The first sample of a row, whatever its type.
static inline const void *grid_row(const Grid *grid, int y, int z)
{
    return (const char *)grid->data + grid_index(grid, 0, y, z) * (ptrdiff_t)scalar_size(grid->type);
}
