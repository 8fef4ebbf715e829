// The passes that make one in-between field. Each call works on its own share, so many may run at once.
#pragma once

#include "geometry/morph/flow.h"
#include "geometry/morph/limbs.h"

// The flow's spare row holds the blended depth at the knots.
enum { KNOT_DEPTH = 3 };

typedef struct Tween {
    const Grid *depths[2];
    float t, weights[2];
    Flow flow;
    float level; // The knots' estimate, which is taken off every depth.
    Grid blend;  // Padded to end at the last knots, which it leaves out.

    float softness; // The share of a sample that its neighbours along an axis replace.
    Capsule *capsules;
    size_t capsule_count;
    float melding; // Cells: the width of the fillet between capsules and the rest.
    Grid *out;
} Tween;

// Blends the two depths at one plane of knots.
SIMD_DECLARE(void, tween_blend_knots, (const Tween *tween, int z));

// Fills `blend` from one plane of knots to the next: sample by sample near the surface, and from the knots elsewhere.
SIMD_DECLARE(void, tween_blend_slab, (const Tween *tween, int z));

// Fills a plane of `out` with the blend, softened and joined to the capsules. `scratch` has room for three planes of
// the blend.
SIMD_DECLARE(void, tween_finish_plane, (const Tween *tween, int z, float *scratch));
