// Rays through a grid of balls. For *.wide.simd.c files; reentrant.
#pragma once

#include "render/balls/ball_grid.h"
#include "render/balls/ray_lanes.h"

enum { RAY_BATCH = 512 };

typedef struct RayBatch {
    Real3 origin[RAY_BATCH / WIDE_LANES], direction[RAY_BATCH / WIDE_LANES];
    Real side[RAY_BATCH / WIDE_LANES];
    Real limit[RAY_BATCH / WIDE_LANES]; // 0 for a ray that is not wanted.
    Real along[RAY_BATCH / WIDE_LANES]; // The result: the distance to the surface, or 0.
    size_t packets;
} RayBatch;

// A ray from the camera probes a whole cell at first. One that is only blocked or not gets a rough distance.
typedef enum RayPurpose { RAYS_FROM_CAMERA, RAYS_FROM_SURFACE, RAYS_BLOCKED } RayPurpose;

WIDE_DECLARE(bool, ball_grid_trace, (const BallGrid *grid, RayBatch *rays, RayPurpose purpose, Error *err));

// Sums the field at the points whose bits are set in `lanes`. Where a cell has no list, the value is 0 or FAR.
WIDE_DECLARE(void, ball_grid_sum, (const BallGrid *grid, const Real3 *points, unsigned lanes, FieldSum *out));
