// A round tube about a smooth curve through some points. Reentrant; a finished one is only read.
#pragma once

#include "geometry/region.h"

// Distance is measured this many cells beyond a tube, so that ground which is farther away costs next to nothing.
#define TUBE_REACH 64.0f

// A stretch of the curve, as a capsule around it. One that is a single straight piece has no radius.
typedef struct TubeStretch {
    float start[3], axis[3];
    float inverse_squared_length, radius;
    uint32_t piece_count;
} TubeStretch;

// A binary tree of stretches, each followed by its first half and then its second.
typedef struct Tube {
    float radius;
    float half_size[3]; // Of the curve's box.
    float slack;        // For rounding.
    TubeStretch stretches[];
} Tube;

// It lives in `arena`. Offsets are from *center, which it chooses. There is at least one point.
MUST_USE Tube *tube_create(const Vec3 *points, size_t count, double radius, Vec3 *center, Arena *arena, Error *err);

// The signed distance, positive inside, down to -TUBE_REACH. Returns how many stretches it measured to.
SIMD_DECLARE(size_t, tube_sample, (const Tube *tube, const F32x8 offset[3], F32x8 *out));
SIMD_DECLARE(void, tube_bounds, (const Tube *tube, const Intervals offset[3], Intervals *out));
