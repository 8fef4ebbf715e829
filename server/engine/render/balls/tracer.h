// Rays from one eye, on the processor. All reentrant.
#pragma once

#include "render/balls/sweep.h"

// Room that the native kernel works in. Starts as {0}.
typedef struct TraceScratch {
    _Alignas(64) ViewBall *balls;
    struct BallCrossing *crossings;
} TraceScratch;

// Traces an active tile's rays on the calling thread, and stores their hits.
WIDE_DECLARE(bool, trace_tile, (BinSweep * sweep, int tile, TraceScratch *scratch, Error *err));

static inline void scratch_free(TraceScratch *scratch)
{
    mem_free(scratch->balls);
    mem_free(scratch->crossings);
}

// Traces every bin: the pixels' centres, or their edges if the cast has those. Uses parallel_for().
MUST_USE bool trace_natively(const RayCast *cast, Error *err);
