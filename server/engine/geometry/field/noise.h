// Fractal noise: the gradient noise of Perlin, "Improving Noise" (2002), its ridged and eroded forms, and the cellular
// noise of Worley, "A Cellular Texture Basis Function" (1996). All reentrant.
//
// A point's value depends on nothing but the point, so grids that overlap agree bit for bit, whatever their step and
// however far they lie from zero.
#pragma once

#include "base/arena.h"
#include "geometry/region.h"

enum { NOISE_MOST_OCTAVES = 12 };

// The most that one octave of Perlin noise can be. Give every corner the gradient that suits a point best, and the
// blend of the corners peaks at 1.0364; the tests repeat that search.
#define PERLIN_BOUND 1.04f

// The most that an octave's second derivative along an axis can be. It too is linear in the gradients, and the same
// search finds 12.04.
#define PERLIN_CURVATURE 12.2

typedef enum NoiseType { NOISE_PERLIN, NOISE_RIDGED, NOISE_CELLULAR, NOISE_ERODED } NoiseType;

typedef struct Octave {
    Vec3 frequency; // Periods per cell.
    Vec3 phase;     // Keeps the octaves' lattices, on which Perlin noise is zero, apart.
    float amplitude;
    uint32_t seed;
} Octave;

// The octaves' amplitudes add up to that of the whole, and each octave runs from about -1 to 1.
typedef struct Noise {
    NoiseType type;
    int octave_count;
    float steepening; // Each octave's slope, relative to the one before.
    Octave octaves[NOISE_MOST_OCTAVES];
} Noise;

typedef struct NoiseSpec {
    NoiseType type;
    uint64_t seed;
    Vec3 frequency;
    int octaves;
    double persistence, lacunarity, amplitude;
} NoiseSpec;

Noise noise_make(NoiseSpec spec);

// The octaves that are worth sampling every `step` cells; there may be none. The whole noise then stays within
// *error_bound of the range of the eight samples around it.
Noise noise_smooth_part(const Noise *noise, int step, float *error_bound);

// Tables and caches for sampling one noise over one region, on one thread.
typedef struct NoiseSampler NoiseSampler;

// Lives in `arena`. Its caches take what they can use of *cache_bytes, which is lowered by that much.
MUST_USE NoiseSampler *noise_sampler_create(const Noise *noise, const Region *region, size_t *cache_bytes, Arena *arena,
                                            Error *err);

// The memory of a sampler, apart from its caches.
size_t noise_sampler_bytes(const Noise *noise, const Region *region);

// Adds the noise to `sums`, whose rows are tile.width apart. `shift` is NULL, or moves each sample along x, y and z.
SIMD_DECLARE(void, noise_add, (NoiseSampler * sampler, RowTile tile, const TileRows *shift, float *sums));

// For the points of the box, each moved by some amount within `shift`.
SIMD_DECLARE(Interval, noise_bounds, (const Noise *noise, Box box, const Interval shift[3]));
