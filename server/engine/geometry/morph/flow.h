// A transport as a smooth field: for any point at time t, the whole move of the matter that is passing through it.
#pragma once

#include "geometry/morph/transport.h"

// The flow is known at knots, which are every KNOT_SPACING samples.
enum { KNOT_SPACING = 4, FLOW_CHANNELS = 4 };

typedef struct Flow {
    int knots[3];
    size_t pitch; // Floats in a row: a multiple of LANES.
    // For each z and y, a row for each axis of the move, then a spare row for the caller. Free it with mem_free().
    float *rows;
} Flow;

// The knots cover `samples` with a whole number of vectors along x. `unit` is the length in cells that the flow's
// smoothness goes by. On failure *out is empty. Reentrant; uses parallel_for().
MUST_USE bool flow_at(const Transport *transport, double t, const int samples[3], double unit, Flow *out, Error *err);

static inline float *flow_row(const Flow *flow, int channel, int y, int z)
{
    return flow->rows +
           (((size_t)z * (size_t)flow->knots[1] + (size_t)y) * FLOW_CHANNELS + (size_t)channel) * flow->pitch;
}

// Rows of `width` floats, a multiple of LANES, and a weight for each.
typedef struct RowSum {
    const float *rows, *weights;
    size_t width, row_stride, weight_stride;
    int count;
} RowSum;

SIMD_DECLARE(void, flow_sum_rows, (RowSum sum, float *out));
