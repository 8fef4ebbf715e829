// Marching cubes: a sampled grid in, an indexed mesh out.
#pragma once

#include "geometry/grid.h"
#include "geometry/mesher/lattice.h"

// Extracts the surface, welded and manifold, in the grid's own space. Each vertex lies k/256 along a cell's edge,
// with k in 1…255, so no triangle is degenerate, and with unit axes at the origin every position is exact.
// It reads the samples once, unless some next to the surface are not finite and the range is not known yet.
// A grid far from zero gives a mesh with an `origin`. The caller frees *out with mesh_free(); on failure it is empty.
// Reentrant; uses parallel_for(); the output does not depend on the thread count.
MUST_USE bool march_grid(const Grid *grid, Isosurface surface, Mesh *out, Error *err);

// The level as the mesher takes it: samples that a float holds exactly are compared with a float.
static inline double march_level(Scalar type, double level)
{
    return scalar_fits_float(type) ? (float)level : level;
}

// About how many vertices march_grid() would give, from a few hundred rows.
double march_estimate_vertices(const Grid *grid, Isosurface surface);

// The samples at one z.
typedef struct Plane {
    const void *values;   // Sample (0, 0) of the plane; an apron lies before it.
    ptrdiff_t row_stride; // In samples.
    // Only these rows have values. The others are more than two samples from any surface.
    int first_row, end_row;
    bool solid_before, solid_after;
} Plane;

// Samples that are made as the mesher asks for them, so that the whole grid never exists.
typedef struct MarchSource {
    int samples[3]; // As in Grid.
    bool apron;
    Scalar type;
    SampleRange range;
    double level;   // As march_level() gives it.
    unsigned caps;  // As in ChunkKey.
    uint32_t seams; // As in ChunkKey.
    bool keep_signs;

    // Each worker mostly asks for planes in order. A plane must last until its worker asks for another with the
    // same z modulo MARCH_PLANES_HELD.
    bool (*plane)(void *context, int worker, int z, Plane *out, Error *err);
    void *context;
} MarchSource;

enum { MARCH_PLANES_HELD = 4, MARCH_ALL_CAPS = 63 };

// The two halves of march_grid(), with the same guarantees.
MUST_USE Lattice *march_lattice(const MarchSource *source, Error *err);
MUST_USE bool march_join(Lattice *lattice, const Placement *placement, Mesh *out, Error *err);

// The size of a mesh with this many vertices, and the most memory that making it takes.
size_t march_mesh_bytes(double vertex_count);
size_t march_peak_bytes(double vertex_count);
