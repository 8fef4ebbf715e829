// Which samples of a grid are inside a triangle soup, and where its walls are too thin for the grid. All reentrant.
#pragma once

#include "geometry/grid.h"

// Cells between a soup and each side of its grid, at least.
enum { SOUP_MARGIN = 2 };

// The least half-thickness at which a sheet of any slant keeps its samples joined face to face: √3/2 cells.
#define SHEET_RADIUS 0.87f

// Triangles that need not form a closed surface. Positions are in the grid's samples.
typedef struct TriangleSoup {
    const float *positions;
    const uint32_t *indices;
    uint32_t triangle_count;
} TriangleSoup;

typedef struct Voxel {
    uint8_t votes;    // How many of the six axis directions say that it is enclosed.
    uint8_t thinness; // Next to a wall that is too thin, what each side lacks, in 255ths of SHEET_RADIUS.
} Voxel;

static inline bool voxel_is_inside(Voxel voxel)
{
    return voxel.votes >= 4;
}

// Fills `voxels`, which is laid out like the grid's values. Uses parallel_for().
MUST_USE bool voxelise(const TriangleSoup *soup, const Grid *grid, Voxel *voxels, Error *err);

// Triangles binned into slabs of a grid's planes, so that each slab can be worked on alone.
typedef struct SlabBins {
    int axis, planes; // Slab s is planes s·planes and on, across `axis`.
    float reach;      // A triangle belongs to each slab with a plane that comes this near it.
    size_t count;
    size_t *starts;      // count + 1 places in `triangles`.
    uint32_t *triangles; // Rising within each slab.
} SlabBins;

// Fills in the rest, given `axis`, `planes` and `reach`. Free it however this ends.
MUST_USE bool slab_bins_fill(SlabBins *bins, const TriangleSoup *soup, const Grid *grid, Error *err);
void slab_bins_free(SlabBins *bins);
