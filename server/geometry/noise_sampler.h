// What noise.c sets up for noise.simd.c.
#pragma once

#include "geometry/noise.h"

// A position along one axis of an octave's lattice. Cells wrap at 2^32.
typedef struct LatticePlace {
    uint32_t cell;
    float fraction;
} LatticePlace;

// In doubles, which leaves the fraction about 18 bits at 2^40 cells.
static inline double octave_coordinate(const Octave *octave, int axis, double coordinate)
{
    return coordinate * octave->frequency.at[axis] + octave->phase.at[axis];
}

static inline LatticePlace lattice_place(double coordinate)
{
    double cell = floor(coordinate);
    return (LatticePlace){(uint32_t)(cell - 0x1p32 * floor(cell * 0x1p-32)), (float)(coordinate - cell)};
}

// Inside a box with sides h, a function strays from the blend of its corners by at most curvature·Σh²/8. This is one
// term of that sum, with a little for rounding.
static inline double perlin_stray(double periods)
{
    return PERLIN_CURVATURE / 8 * periods * periods + 1e-4;
}

// Rows of partial blends, and what they were made for.
typedef struct CachedRows {
    uint64_t key;
    bool filled;
    float *values;
} CachedRows;

enum { LINE_ROWS = 3, SHEET_ROWS = 2 };

// The places of a region's samples along one axis, with a vector's worth to spare.
typedef struct AxisPlaces {
    uint32_t *cells;
    float *fractions;
} AxisPlaces;

typedef struct OctaveSampler {
    AxisPlaces x, y;
    CachedRows *lines; // Blended along x, for a lattice y and z. Direct-mapped by y & line_mask and z & 1.
    uint32_t line_mask;
    CachedRows sheets[2]; // Blended along z too, for a lattice y and the current plane. By y & 1.
} OctaveSampler;

struct NoiseSampler {
    const Noise *noise;
    Region region;
    OctaveSampler octaves[];
};
