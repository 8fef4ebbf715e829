// The one streaming pass that makes a frame of a vertex morph.
#pragma once

#include "base/simd.h"
#include "geometry/morph/pose_blend.h"

// Edges are linear in t, so an area-weighted normal is (1−t)²·terms[0] + t(1−t)·terms[1] + t²·terms[2].
struct NormalTerms {
    float terms[3][3][LANES]; // By term, axis and vertex.
};

// A run of vertices that starts at a multiple of LANES.
typedef struct PoseRun {
    const float *from, *to;
    const NormalTerms *terms;
    float *positions, *normals;
    size_t count;
} PoseRun;

SIMD_DECLARE(void, pose_run_blend, (PoseRun run, double t));
