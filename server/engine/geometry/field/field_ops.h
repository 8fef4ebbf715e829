// What each node computes, for eight samples. Sampling and bounding both call these.
#pragma once

#include "geometry/field/field.h"

// The signed distance in cells, positive inside, at `offset` from the shape's centre.
// Sphere and box fall as each part of the offset grows in size.
ALWAYS_INLINE F32x8 shape_signed_distance(FieldOp op, const float vector[3], float value, const F32x8 offset[3])
{
    if (op == FIELD_PLANE)
        return value - (vector[0] * offset[0] + (vector[1] * offset[1] + vector[2] * offset[2]));
    if (op == FIELD_SPHERE)
        return vector[0] - f32x8_sqrt(offset[0] * offset[0] + (offset[1] * offset[1] + offset[2] * offset[2]));
    F32x8 zero = {0}, squared = zero, farthest = f32x8_all(-INFINITY);
    for (int axis = 0; axis < 3; axis++) {
        F32x8 past = f32x8_abs(offset[axis]) - vector[axis], outside = f32x8_max(past, zero);
        squared += outside * outside;
        farthest = f32x8_max(farthest, past);
    }
    return -f32x8_sqrt(squared) - f32x8_min(farthest, zero);
}

// It too falls as each part of the offset grows in size.
ALWAYS_INLINE F32x8 falloff(const FieldNode *node, const F32x8 offset[3])
{
    float per_cell = 1 / node->value;
    return f32x8_smoothstep((node->vector[0] - f32x8_abs(offset[0])) * per_cell) *
           f32x8_smoothstep((node->vector[2] - f32x8_abs(offset[2])) * per_cell);
}

// Exactly one of them at either end.
ALWAYS_INLINE F32x8 mix(F32x8 a, F32x8 b, F32x8 share_of_a)
{
    share_of_a = f32x8_clamp(share_of_a, 0, 1);
    return a * share_of_a + b * (1 - share_of_a);
}

// Never falls as `value` rises.
ALWAYS_INLINE F32x8 terrace(const FieldNode *node, F32x8 value)
{
    F32x8 steps = value * (1 / node->value), whole = f32x8_floor(steps);
    F32x8 rise = f32x8_smoothstep((steps - whole - 0.5f) * (1 / (1 - 0.95f * node->sharpness)) + 0.5f);
    return (whole + rise) * node->value;
}

// How far a smooth minimum lies below the true one: a parabola that joins both inputs without a crease.
ALWAYS_INLINE F32x8 smoothing(float width, F32x8 a, F32x8 b)
{
    F32x8 overlap = f32x8_max(width - f32x8_abs(a - b), f32x8_all(0));
    return overlap * overlap * (0.25f / width);
}

ALWAYS_INLINE F32x8 combine_freely(FieldOp op, float width, F32x8 a, F32x8 b)
{
    switch (op) {
    case FIELD_MULTIPLY:
        return a * b;
    case FIELD_MIN:
        return f32x8_min(a, b);
    case FIELD_MAX:
        return f32x8_max(a, b);
    case FIELD_SMOOTH_MIN:
        return f32x8_min(a, b) - smoothing(width, a, b);
    case FIELD_SMOOTH_MAX:
        return f32x8_max(a, b) + smoothing(width, a, b);
    default:
        return a + b;
    }
}

// Monotonic in either input while the other is fixed, so its extremes lie at the corners of their extremes.
// It saturates, and only here can values compound, so no graph overflows a float.
ALWAYS_INLINE F32x8 combine(FieldOp op, float width, F32x8 a, F32x8 b)
{
    return f32x8_clamp(combine_freely(op, width, a, b), -1e15f, 1e15f);
}
