// The two ways to trace a picture's rays, both with shaders/rays.glsl. All reentrant.
#pragma once

#include "render/balls/sweep.h"

// Room that the native kernel works in. Starts as {0}.
typedef struct TraceScratch {
    _Alignas(64) ViewBall *balls;
    struct BallCrossing *crossings;
} TraceScratch;

// Traces an active tile's rays on the calling thread, and stores their hits.
SIMD_DECLARE(bool, trace_tile, (BinSweep * sweep, int tile, TraceScratch *scratch, Error *err));

static inline void scratch_free(TraceScratch *scratch)
{
    mem_free(scratch->balls);
    mem_free(scratch->crossings);
}

// Each traces every bin: the pixels' centres, or their edges if the cast has those. Both use parallel_for().
MUST_USE bool trace_natively(const RayCast *cast, Error *err);
MUST_USE bool trace_on_egl(const RayCast *cast, Error *err);

// The memory that trace_on_egl() usually takes.
#define TRACE_ON_EGL_BYTES (32 * MIB)
