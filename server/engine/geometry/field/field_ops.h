// What each node computes, for a vector of samples. Sampling and bounding both call these.
#pragma once

#include "base/wide.h"
#include "geometry/field/field.h"

// The signed distance in cells, positive inside, at `offset` from the shape's centre.
// Sphere and box fall as each part of the offset grows in size.
ALWAYS_INLINE F32xN shape_signed_distance(FieldOp op, const float vector[3], float value, const F32xN offset[3])
{
    if (op == FIELD_PLANE)
        return value - (vector[0] * offset[0] + (vector[1] * offset[1] + vector[2] * offset[2]));
    if (op == FIELD_SPHERE)
        return vector[0] - f32xn_sqrt(offset[0] * offset[0] + (offset[1] * offset[1] + offset[2] * offset[2]));
    F32xN zero = {0}, squared = zero, farthest = f32xn_all(-INFINITY);
    for (int axis = 0; axis < 3; axis++) {
        F32xN past = f32xn_abs(offset[axis]) - vector[axis], outside = f32xn_max(past, zero);
        squared += outside * outside;
        farthest = f32xn_max(farthest, past);
    }
    return -f32xn_sqrt(squared) - f32xn_min(farthest, zero);
}

// It too falls as each part of the offset grows in size.
ALWAYS_INLINE F32xN falloff(const FieldNode *node, const F32xN offset[3])
{
    float per_cell = 1 / node->value;
    return f32xn_smoothstep((node->vector[0] - f32xn_abs(offset[0])) * per_cell) *
           f32xn_smoothstep((node->vector[2] - f32xn_abs(offset[2])) * per_cell);
}

// Exactly one of them at either end.
ALWAYS_INLINE F32xN mix(F32xN a, F32xN b, F32xN share_of_a)
{
    share_of_a = f32xn_clamp(share_of_a, 0, 1);
    return a * share_of_a + b * (1 - share_of_a);
}

// Never falls as `value` rises.
ALWAYS_INLINE F32xN terrace(const FieldNode *node, F32xN value)
{
    F32xN steps = value * (1 / node->value), whole = f32xn_floor(steps);
    F32xN rise = f32xn_smoothstep((steps - whole - 0.5f) * (1 / (1 - 0.95f * node->sharpness)) + 0.5f);
    return (whole + rise) * node->value;
}

// How far a smooth minimum lies below the true one: a parabola that joins both inputs without a crease.
ALWAYS_INLINE F32xN smoothing(float width, F32xN a, F32xN b)
{
    F32xN overlap = f32xn_max(width - f32xn_abs(a - b), f32xn_all(0));
    return overlap * overlap * (0.25f / width);
}

ALWAYS_INLINE F32xN combine_freely(FieldOp op, float width, F32xN a, F32xN b)
{
    switch (op) {
    case FIELD_MULTIPLY:
        return a * b;
    case FIELD_MIN:
        return f32xn_min(a, b);
    case FIELD_MAX:
        return f32xn_max(a, b);
    case FIELD_SMOOTH_MIN:
        return f32xn_min(a, b) - smoothing(width, a, b);
    case FIELD_SMOOTH_MAX:
        return f32xn_max(a, b) + smoothing(width, a, b);
    default:
        return a + b;
    }
}

// Monotonic in either input while the other is fixed, so its extremes lie at the corners of their extremes.
// It saturates, and only here can values compound, so no graph overflows a float.
ALWAYS_INLINE F32xN combine(FieldOp op, float width, F32xN a, F32xN b)
{
    return f32xn_clamp(combine_freely(op, width, a, b), -1e15f, 1e15f);
}
