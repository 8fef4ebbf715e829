// The field at one moment between two solids.
#pragma once

#include "geometry/morph/limbs.h"
#include "geometry/morph/steps.h"
#include "geometry/morph/trilinear.h"

// The flow has a node at every FLOW_SPACING samples. Its first three channels are the move's axes. The fourth holds the
// mass while the flow is filtered, and then the blended distance.
enum { FLOW_SPACING = 4, FLOW_CHANNELS = 4, FLOW_MASS = 3, FLOW_DISTANCE = 3 };

// For any point at time t, the whole move, from start to end, of the matter that is passing through it.
typedef struct FlowField {
    int nodes[3];
    size_t pitch; // Floats in a row: a multiple of LANES.
    float *rows;  // For each z and y, a row for each channel.
} FlowField;

static inline float *flow_row(const FlowField *flow, int channel, int y, int z)
{
    return flow->rows +
           (((size_t)z * (size_t)flow->nodes[1] + (size_t)y) * FLOW_CHANNELS + (size_t)channel) * flow->pitch;
}

static inline Place flow_at(const FlowField *flow, Place place)
{
    ptrdiff_t pitch = (ptrdiff_t)flow->pitch,
              strides[3] = {1, FLOW_CHANNELS * pitch, FLOW_CHANNELS * pitch * flow->nodes[1]};
    Trilinear cell = trilinear_strided(flow->nodes, strides, place * (1.0f / FLOW_SPACING));
    Place move = {0};
    for (int corner = 0; corner < 8; corner++) {
        const float *node = flow->rows + cell.corners[corner];
        move += trilinear_weight(&cell, corner) * (Place){node[0], node[pitch], node[2 * pitch]};
    }
    return move;
}

// The matter at p came from p − t·flow in the first solid, and goes to p + (1 − t)·flow in the second.
typedef struct Warp {
    FlowField flow;
    float t; // It lags or leads the morph's between solids of very unequal size.
} Warp;

// For t between 0 and 1, exclusive. *out has the solids' samples, and the surface lies at *level. The caller frees the
// warp's rows. On failure *out is empty. Reentrant; uses parallel_for().
MUST_USE bool tween_field(const Solid *const solids[2], const Transport *transport, const Limbs *limbs, double t,
                          Grid *out, float *level, Warp *warp, Error *err);

// The rest is tween.c's kernels. Each call works on its own share, so many may run at once.

// Rows of `width` floats, a multiple of LANES, and a weight for each.
typedef struct WeightedRows {
    const float *rows, *weights;
    size_t width, row_stride, weight_stride;
    int count;
} WeightedRows;

SIMD_DECLARE(void, flow_sum_rows, (WeightedRows sum, float *out));

typedef struct Tween {
    const Grid *sdfs[2];
    float t, weights[2];
    FlowField flow;
    float level; // The nodes' estimate, which is taken off every distance.
    Grid blend;  // Padded to end at the last nodes, which it leaves out.

    float blur_share; // The share of a sample that its neighbours along an axis replace.
    LimbCapsule *capsules;
    size_t capsule_count;
    float fillet; // Cells: the width of the smooth maximum between capsules and the rest.
    Grid *out;
} Tween;

// Blends the two distances at a strip of the flow's nodes.
SIMD_DECLARE(void, tween_blend_nodes, (const Tween *tween, GridStrip strip));

// Fills `blend` from a strip of nodes to the next ones: sample by sample near the surface, and from the nodes
// elsewhere.
SIMD_DECLARE(void, tween_blend_blocks, (const Tween *tween, GridStrip strip));

// Fills a strip of `out` with the blend, blurred and joined to the capsules.
SIMD_DECLARE(void, tween_finish_strip, (const Tween *tween, GridStrip strip, float *scratch));

// The scratch that this takes, for a blend of this width and a strip of this many rows.
static inline size_t tween_scratch_floats(int width, int height)
{
    return (size_t)width * (size_t)(2 * height + 3) + 2 * LANES;
}
