// Interval bounds on a graph, which let whole chunks and most rows go unsampled.
//
// Each node is evaluated, by the code that samples it, at the corners of its inputs' ranges. That bounds it because
// every node is monotonic in each input, or in that input's size. Rounding can bend that by a few units in the last
// place, which each node's allowance covers many times over.
#include "geometry/field_ops.h"

#define ROUNDING_ALLOWANCE 1e-5f

static Interval shape_bounds(const FieldNode *node, const Reach *reach)
{
    F32x8 corners[3];
    for (int axis = 0; axis < 3; axis++) {
        Interval offset = {(float)(reach->box.low.at[axis] - node->center.at[axis]) + reach->shift[axis].low,
                           (float)(reach->box.high.at[axis] - node->center.at[axis]) + reach->shift[axis].high};
        corners[axis] = interval_at_corners(node->op == FIELD_PLANE ? offset : interval_abs(offset), axis);
    }
    return interval_of_lanes(shape_depth(node->op, node->vector, node->value, corners));
}

static Interval combine_intervals(FieldOp op, float width, Interval a, Interval b)
{
    return interval_of_lanes(combine(op, width, interval_at_corners(a, 0), interval_at_corners(b, 1)));
}

static Interval warp_bounds(const FieldNode *node, const Reach *reach)
{
    Reach shifted = *reach;
    const FieldNode *input = node->input;
    for (int axis = 0; axis < 3; axis++, input = input->next) {
        Interval shift = SIMD(field_node_bounds)(input, reach);
        shifted.shift[axis] = reach->warped ? combine_intervals(FIELD_ADD, 0, reach->shift[axis], shift) : shift;
    }
    shifted.warped = true;
    return SIMD(field_node_bounds)(input, &shifted);
}

static Interval allow_rounding(Interval interval, float size)
{
    float allowance = ROUNDING_ALLOWANCE * (interval_abs(interval).high + fabsf(size));
    return (Interval){interval.low - allowance, interval.high + allowance};
}

static Interval combined_bounds(const FieldNode *node, const Reach *reach)
{
    Interval so_far = SIMD(field_node_bounds)(node->input, reach);
    for (const FieldNode *input = node->input->next; input; input = input->next) {
        so_far = combine_intervals(node->op, node->value, so_far, SIMD(field_node_bounds)(input, reach));
        so_far = allow_rounding(so_far, node->value);
    }
    return so_far;
}

Interval SIMD(field_node_bounds)(const FieldNode *node, const Reach *reach)
{
    if (reach->measured && reach->measured[node->index].low <= reach->measured[node->index].high)
        return allow_rounding(reach->measured[node->index], 0);
    switch (node->op) {
    case FIELD_CONSTANT:
        return (Interval){node->value, node->value};
    case FIELD_NOISE:
        return SIMD(noise_bounds)(node->noise, reach);
    case FIELD_SPHERE:
    case FIELD_BOX:
    case FIELD_PLANE:
        return allow_rounding(shape_bounds(node, reach), 0);
    case FIELD_WARP:
        return warp_bounds(node, reach);
    case FIELD_ABS:
        return interval_abs(SIMD(field_node_bounds)(node->input, reach));
    case FIELD_TERRACE: {
        F32x8 ends = interval_at_corners(SIMD(field_node_bounds)(node->input, reach), 0);
        return allow_rounding(interval_of_lanes(terrace(node, ends)), node->value);
    }
    default:
        return combined_bounds(node, reach);
    }
}
