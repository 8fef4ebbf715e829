// Bounds on some of a graph's nodes over each brick of a slab, from a few samples. Interval bounds alone must allow for
// noise at its worst everywhere, which is over twice its usual range. They belong to one thread.
#pragma once

#include "geometry/field/field_sampler.h"

typedef struct SampledBounds SampledBounds;

// For these rows of every slab. They live in `arena`, and borrow the sampler.
MUST_USE SampledBounds *sampled_bounds_create(FieldSampler *sampler, Run rows, Arena *arena, Error *err);

// The most memory that they take.
size_t sampled_bounds_bytes(const Field *field, const Region *region);

// Each of these narrows the one before: to a slab, to the rows of one brick, and to eight bricks from `column` on.
// A brick is taken with the samples within STENCIL_REACH of it. The result is a BoxRow's `known_bounds`.
MUST_USE bool sampled_bounds_slab(SampledBounds *sampled, int slab, Error *err);
void sampled_bounds_rows(SampledBounds *sampled, Run rows);
const Intervals *const *sampled_bounds_columns(SampledBounds *sampled, int column);

// For each sample of a row or of a plane.
typedef struct Extremes {
    float *lows, *highs;
} Extremes;

// Widens each of `count` extremes, a multiple of LANES, to take in another.
SIMD_DECLARE(void, extremes_widen, (Extremes extremes, Extremes others, size_t count));
