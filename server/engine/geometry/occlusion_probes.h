// The voxels in which a mesh's occlusion is found. Reentrant.
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"

// Arrays have x fastest, then y.
typedef struct OcclusionVoxels {
    int size[3];
    float low[3], per_unit; // A position is at (position - low)·per_unit, in voxels.
    float *area;            // Of the surface in each, in voxel faces.
    uint8_t *clear, *seen;  // How much light each lets through, and gets from one direction.
    int16_t *sums[4];       // Of that light, and of its product with each axis of the direction.
    uint32_t *probes;       // Those four as bytes.
} OcclusionVoxels;

static inline size_t occlusion_voxel_count(const OcclusionVoxels *voxels)
{
    return (size_t)voxels->size[0] * (size_t)voxels->size[1] * (size_t)voxels->size[2];
}

// Makes `probes` from `area`. The sums start at zero.
SIMD_DECLARE(void, occlusion_sweep, (const OcclusionVoxels *voxels));

// For at least LANES of the mesh's vertices.
SIMD_DECLARE(void, occlusion_look_up,
             (const OcclusionVoxels *voxels, const Mesh *mesh, size_t first, size_t end, uint8_t *occlusion));
