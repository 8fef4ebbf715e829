// What is inside a heap of triangles, by casting rays along the grid's lines (after Nooruddin and Turk, 2003).
#pragma once

#include "geometry/morph/solid.h"

// The least half-thickness at which a sheet of any slant keeps its samples joined face to face: √3/2 cells.
#define SHEET_RADIUS 0.87f

typedef struct Voxel {
    uint8_t votes;    // How many of the six axis directions say that it is enclosed.
    uint8_t thinness; // Next to a wall that is too thin, what each side lacks, in 255ths of SHEET_RADIUS.
} Voxel;

static inline bool voxel_is_inside(Voxel voxel)
{
    return voxel.votes >= 4;
}

// `voxels` is zeroed, and laid out like the grid's values. Reentrant; uses parallel_for().
MUST_USE bool voxelise(const Soup *soup, const Grid *grid, Voxel *voxels, Error *err);
