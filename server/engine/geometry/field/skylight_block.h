// The light at one block of probes. Reentrant.
//
// Light first falls straight down. A few passes then spread it, each half as far as the last, as in the à-trous filter
// of Dammertz et al., "Edge-Avoiding À-Trous Wavelet Transform for Fast Global Illumination Filtering" (2010): a probe
// takes the mean of what it sees along thirteen rays. That is over two thousand paths to the sky, for some hundred
// loads.
#pragma once

#include "geometry/field/field_mesh.h"

// A block has one more probe beyond each side of its cube, as look-ups stand off the surface.
enum { BLOCK_SPACINGS = 32, BLOCK_PROBES = BLOCK_SPACINGS + 3 };

// In cells: the first pass's rays, and the height at which a roof no longer shades.
enum { LONGEST_RAY = 16, HIGHEST_ROOF = 96 };

typedef struct Probe {
    uint8_t light;  // Times the weight.
    uint8_t weight; // 0 in the solid; it rises to 255 at half a spacing from it.
} Probe;

// With x fastest, then y.
typedef struct ProbeGrid {
    Region region;
    Probe probes[];
} ProbeGrid;

static inline size_t probe_index(const Region *region, int x, int y, int z)
{
    return ((size_t)z * (size_t)region->samples[1] + (size_t)y) * (size_t)region->samples[0] + (size_t)x;
}

// The samples from one region's first to another's.
static inline int samples_apart(const Region *from, const Region *to, int axis)
{
    return (int)((to->origin[axis] - from->origin[axis]) / from->step);
}

// In spacings.
static inline int longest_ray(int spacing)
{
    return MAX(LONGEST_RAY / spacing, 1);
}

// The samples that the light at these probes depends on.
Region probes_sampled(Region probes);

// Those of them in the rows that have surface near them, with no values yet.
Densities skylight_band(const Field *field, const Region *probes);

// Gives them their values, which the caller frees, even on failure.
MUST_USE bool skylight_sample(const Field *field, Densities *band, Error *err);

// A block as it was, and where the field has changed since.
typedef struct FormerBlock {
    const ProbeGrid *grid; // Optional.
    Box changed;
} FormerBlock;

// The block's probes in those rows. It samples the band if it must, and spoils its values. The caller frees the result.
MUST_USE ProbeGrid *skylight_block(const Field *field, const Region *probes, Densities *band, FormerBlock former,
                                   Error *err);

size_t skylight_block_bytes(const Field *field, const Region *probes);

// Planes of region_plane_size(). Vectors run past the ends of rows, but not out of the first and last planes.
typedef struct LightVolume {
    Region region;
    float *weights, *light, *spare;
} LightVolume;

// Lights the volume from the densities in `spare`, and copies a part of its probes to their places in `out`.
SIMD_DECLARE(void, skylight_spread, (LightVolume volume, float level, const Region *part, ProbeGrid *out));

// For some of a mesh's vertices, whose positions are relative to `corner`, in cells from the grid's first probe.
SIMD_DECLARE(void, skylight_look_up,
             (const ProbeGrid *grid, Vec3 corner, const Mesh *mesh, size_t first, size_t end, uint8_t *occlusion));
