// Interval bounds on a graph, which let whole chunks and most bricks go unsampled. After Duff, "Interval
// Arithmetic and Recursive Subdivision for Implicit Functions and Constructive Solid Geometry" (1992).
//
// Each node is evaluated, by the code that samples it, at the corners of its inputs' extremes. That bounds it because
// every node is monotonic in each input, or in that input's size. Rounding can bend that by a few units in the last
// place, which each node's allowance covers many times over.
#include "geometry/field/field_ops.h"
#include "geometry/field/heightmap.h"
#include "geometry/field/mesh_solid.h"
#include "geometry/field/sampled_bounds.h"
#include "geometry/field/tube.h"

#define ROUNDING_ALLOWANCE 1e-5f

static Intervals node_bounds(const FieldNode *node, const BoxRow *boxes);

ALWAYS_INLINE Intervals offsets_along(const FieldNode *node, const BoxRow *boxes, int axis)
{
    double center = node->center.at[axis], spacing = axis == 0 ? boxes->spacing : 0;
    return (Intervals){offsets_from(center, boxes->first.low.at[axis], spacing) + boxes->shift[axis].low,
                       offsets_from(center, boxes->first.high.at[axis], spacing) + boxes->shift[axis].high};
}

static Intervals shape_bounds(const FieldNode *node, const BoxRow *boxes)
{
    F32x8 innermost[3], outermost[3];
    for (int axis = 0; axis < 3; axis++) {
        Intervals offset = offsets_along(node, boxes, axis);
        if (node->op != FIELD_PLANE)
            offset = intervals_abs(offset);
        innermost[axis] = node->vector[axis] < 0 ? offset.high : offset.low;
        outermost[axis] = node->vector[axis] < 0 ? offset.low : offset.high;
    }
    if (node->op == FIELD_FALLOFF)
        return (Intervals){falloff(node, outermost), falloff(node, innermost)};
    return (Intervals){shape_signed_distance(node->op, node->vector, node->value, outermost),
                       shape_signed_distance(node->op, node->vector, node->value, innermost)};
}

// These are not monotonic, so each has a structure of its own for bounds.
static Intervals data_bounds(const FieldNode *node, const BoxRow *boxes)
{
    Intervals offset[] = {offsets_along(node, boxes, 0), offsets_along(node, boxes, 1), offsets_along(node, boxes, 2)};
    Intervals bounds = {0};
    int lanes = boxes->spacing != 0 ? LANES : 1;
    if (node->op == FIELD_PATH)
        SIMD(tube_bounds)(node->data, offset, &bounds);
    else if (node->op == FIELD_HEIGHTS && node->data)
        SIMD(heightmap_bounds)(node->data, node->vector, offset, lanes, &bounds);
    else if (node->data)
        SIMD(mesh_solid_bounds)(node->data, offset, lanes, &bounds);
    return bounds;
}

// Only shifted noise costs enough to be worth a bound for each box.
static Intervals noise_node_bounds(const FieldNode *node, const BoxRow *boxes)
{
    bool apart = boxes->warped && boxes->spacing != 0;
    Box box = boxes->first;
    box.high.x += apart ? 0 : (LANES - 1) * boxes->spacing;
    Intervals bounds = {0};
    EACH_LANE (lane) {
        Interval shift[3];
        for (int axis = 0; axis < 3; axis++)
            shift[axis] = (Interval){boxes->shift[axis].low[lane], boxes->shift[axis].high[lane]};
        Interval one = SIMD(noise_bounds)(node->noise, box_move(box, vec3(lane * boxes->spacing, 0, 0)), shift);
        if (!apart)
            return intervals_all(one);
        bounds.low[lane] = one.low;
        bounds.high[lane] = one.high;
    }
    return bounds;
}

ALWAYS_INLINE Intervals combine_intervals(FieldOp op, float width, Intervals a, Intervals b)
{
    F32x8 lows = combine(op, width, a.low, b.low), highs = combine(op, width, a.high, b.high);
    if (op != FIELD_MULTIPLY) // The others never fall as an input rises.
        return (Intervals){lows, highs};
    F32x8 one = combine(op, width, a.low, b.high), other = combine(op, width, a.high, b.low);
    return (Intervals){f32x8_min(f32x8_min(lows, highs), f32x8_min(one, other)),
                       f32x8_max(f32x8_max(lows, highs), f32x8_max(one, other))};
}

static Intervals warp_bounds(const FieldNode *node, const BoxRow *boxes)
{
    BoxRow shifted = *boxes;
    const FieldNode *input = node->input;
    for (int axis = 0; axis < 3; axis++, input = input->next) {
        Intervals shift = node_bounds(input, boxes);
        shifted.shift[axis] = boxes->warped ? combine_intervals(FIELD_ADD, 0, boxes->shift[axis], shift) : shift;
    }
    shifted.warped = true;
    return node_bounds(input, &shifted);
}

ALWAYS_INLINE Intervals allow_rounding(Intervals exact, float size)
{
    F32x8 allowance = ROUNDING_ALLOWANCE * (intervals_abs(exact).high + fabsf(size));
    return (Intervals){exact.low - allowance, exact.high + allowance};
}

// Rounding is allowed for beforehand, as the two parts may cancel.
static Intervals mix_bounds(const FieldNode *node, const BoxRow *boxes)
{
    Intervals a = allow_rounding(node_bounds(node->input, boxes), 0);
    Intervals b = allow_rounding(node_bounds(node->input->next, boxes), 0);
    Intervals share = node_bounds(node->input->next->next, boxes);
    return (Intervals){f32x8_min(mix(a.low, b.low, share.low), mix(a.low, b.low, share.high)),
                       f32x8_max(mix(a.high, b.high, share.low), mix(a.high, b.high, share.high))};
}

static Intervals combined_bounds(const FieldNode *node, const BoxRow *boxes)
{
    Intervals so_far = node_bounds(node->input, boxes);
    for (const FieldNode *input = node->input->next; input; input = input->next) {
        so_far = combine_intervals(node->op, node->value, so_far, node_bounds(input, boxes));
        so_far = allow_rounding(so_far, node->value);
    }
    return so_far;
}

static Intervals node_bounds(const FieldNode *node, const BoxRow *boxes)
{
    if (boxes->known_bounds && boxes->known_bounds[node->index])
        return allow_rounding(*boxes->known_bounds[node->index], 0);
    switch (node->op) {
    case FIELD_CONSTANT:
        return intervals_all((Interval){node->value, node->value});
    case FIELD_NOISE:
        return noise_node_bounds(node, boxes);
    case FIELD_SPHERE:
    case FIELD_BOX:
    case FIELD_PLANE:
    case FIELD_FALLOFF:
        return allow_rounding(shape_bounds(node, boxes), 0);
    case FIELD_HEIGHTS:
    case FIELD_PATH:
    case FIELD_MESH:
        return allow_rounding(data_bounds(node, boxes), 0);
    case FIELD_MIX:
        return mix_bounds(node, boxes);
    case FIELD_WARP:
        return warp_bounds(node, boxes);
    case FIELD_ABS:
        return intervals_abs(node_bounds(node->input, boxes));
    case FIELD_TERRACE: {
        Intervals input = node_bounds(node->input, boxes);
        return allow_rounding((Intervals){terrace(node, input.low), terrace(node, input.high)}, node->value);
    }
    default:
        return combined_bounds(node, boxes);
    }
}

void SIMD(field_node_bounds)(const FieldNode *node, const BoxRow *boxes, Intervals *out)
{
    *out = node_bounds(node, boxes);
}

void SIMD(extremes_widen)(Extremes extremes, Extremes others, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        f32x8_store(extremes.lows + i, f32x8_min(f32x8_load(extremes.lows + i), f32x8_load(others.lows + i)));
        f32x8_store(extremes.highs + i, f32x8_max(f32x8_load(extremes.highs + i), f32x8_load(others.highs + i)));
    }
}
