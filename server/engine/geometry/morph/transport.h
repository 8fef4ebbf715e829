// Where each part of one solid goes to make up another, with the least movement. Places are in the solids' grid.
// All reentrant.
#pragma once

#include "geometry/morph/solid.h"

enum { COARSE_SIDE = 28, COARSE_COUNT = COARSE_SIDE * COARSE_SIDE * COARSE_SIDE };

// A solid's mass on a small lattice. That is stretched over the solid's own box, so a flat or a small solid is resolved
// as well as any other.
typedef struct CoarseVoxels {
    Box box;
    double masses[COARSE_COUNT]; // x fastest; they add up to 1.
} CoarseVoxels;

// Uses parallel_for().
MUST_USE bool coarse_voxels_fill(const Solid *solid, CoarseVoxels *out, Error *err);

// Voxel (i, j, k) has its centre at the coordinates (i, j, k).
static inline Vec3 coarse_coordinates(int voxel)
{
    int row = voxel / COARSE_SIDE, plane = row / COARSE_SIDE;
    return vec3(voxel % COARSE_SIDE, row % COARSE_SIDE, plane);
}

static inline Vec3 coarse_to_grid(const CoarseVoxels *voxels, Vec3 point)
{
    for (int axis = 0; axis < 3; axis++)
        point.at[axis] =
            voxels->box.low.at[axis] + (point.at[axis] + 0.5) * box_size(voxels->box).at[axis] / COARSE_SIDE;
    return point;
}

// One coarse voxel's mass, on its straight way from the first solid to the second.
typedef struct MassSample {
    float ends[2][3]; // Its place in each solid.
    float mass;
} MassSample;

// The move and the scaling, axis by axis, that give the first solid the second one's centre of mass and standard
// deviation.
typedef struct AffineFit {
    Vec3 centres[2], deviations[2];
} AffineFit;

typedef struct Transport {
    AffineFit affine;
    MassSample *samples[2]; // From the coarse voxels of each solid that have mass, in their order.
    size_t counts[2];
    double residual; // Root-mean-square movement in cells, besides moving and scaling the solid as a whole.
} Transport;

// On failure *out is empty. Works on the calling thread alone.
MUST_USE bool transport_solve(const CoarseVoxels *from, const CoarseVoxels *to, Transport *out, Error *err);
void transport_free(Transport *transport);

// The rest is transport.c's kernels.

typedef struct CoarseGaussian {
    double kernel[COARSE_SIDE][COARSE_SIDE]; // Along one axis.
    double scratch[COARSE_COUNT];
} CoarseGaussian;

// Blurs a value for each coarse voxel: the whole cost of a Sinkhorn iteration.
SIMD_DECLARE(void, coarse_convolve, (CoarseGaussian * gaussian, const double *from, double *to));

// Fills one plane of out->masses with how full each voxel is.
SIMD_DECLARE(void, coarse_weigh_plane, (const Solid *solid, int z, CoarseVoxels *out));
