// The two ways to trace a picture's rays, both with shaders/rays.glsl. All reentrant.
#pragma once

#include "render/balls/sweep.h"

// Room that the native kernel works in. Starts as {0}.
typedef struct Workspace {
    _Alignas(64) Ball *balls;
    struct Crossing *crossings;
} Workspace;

// Traces a dealt tile's rays on the calling thread, and settles them.
SIMD_DECLARE(bool, trace_tile, (Sweep * sweep, int tile, Workspace *workspace, Error *err));

static inline void workspace_free(Workspace *workspace)
{
    mem_free(workspace->balls);
    mem_free(workspace->crossings);
}

// Each traces every bin: the pixels' centres, or their edges if the cast has those. Both use parallel_for().
MUST_USE bool trace_natively(const Cast *cast, Error *err);
MUST_USE bool trace_on_egl(const Cast *cast, Error *err);

// The memory that trace_on_egl() usually takes.
#define TRACE_ON_EGL_BYTES (32 * MIB)
