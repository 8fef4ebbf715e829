// What noise.c sets up for the kernels.
#pragma once

#include "geometry/field/noise.h"
#include "geometry/field/wide_rows.h"

// Inside a box with sides h, a function deviates from the blend of its corners by at most curvature·Σh²/8. This is one
// term of that sum, with a little for rounding.
static inline double perlin_error_bound(double periods)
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

// The places of a region's samples along one axis, padded to whole vectors.
typedef struct AxisTables {
    uint32_t *cells;
    float *fractions;
    // Perlin's weights for the lattice planes before and after. Along y they hold the amplitude too, unless ridged.
    float *shares[2], *moments[2];
} AxisTables;

enum { AXIS_ROWS = sizeof(AxisTables) / sizeof(float *) };

typedef struct OctaveSampler {
    const Octave *octave;
    AxisTables x, y, z;
    Columns all_columns;
    CachedRows *lines;    // Blended along x, for a lattice y and z. Direct-mapped by y & line_mask and z & 1.
    uint32_t line_mask;   // 0 if no lines or sheets are stored.
    CachedRows sheets[2]; // Blended along z too, for a lattice y and the current plane. By y & 1.
    bool keeps_sheets;    // From one tile to the next, as many rows lie between the same two.
} OctaveSampler;

struct NoiseSampler {
    const Noise *noise;
    OctaveSampler octaves[];
};

// Fills in the tables. The weights are multiplied by `factor`.
SIMD_DECLARE(void, noise_tabulate,
             (const AxisTables *places, const Octave *octave, const Region *region, int axis, float factor));

// As noise_add(), for one octave.
WIDE_DECLARE(void, noise_add_perlin,
             (OctaveSampler * sampler, bool ridged, RowTile tile, const TileRows *shift, float *sums));
WIDE_DECLARE(void, noise_add_cellular,
             (const OctaveSampler *sampler, RowTile tile, const TileRows *shift, float *sums));

// As noise_add().
WIDE_DECLARE(void, noise_add_eroded, (const NoiseSampler *sampler, RowTile tile, const TileRows *shift, float *sums));

// For each later octave of eroded noise, from bounds on its first.
WIDE_DECLARE(Interval, noise_gully_bounds, (Interval hills));
