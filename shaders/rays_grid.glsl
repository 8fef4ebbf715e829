// Rays from anywhere, through a uniform grid of metaballs, in the lane dialect. Follows rays_roots.glsl.
//
// A cell lists the balls that reach it, unless bounds on the field show that it holds no surface. Then it has its
// Chebyshev distance to a cell that does, and a ray jumps that far (Cohen and Sheffer, "Proximity Clouds", 1994).
// The outermost cells reach outward without end, so that a few far balls need no room in the grid.
//
// The includer defines SceneRef and AT(scene), which reads a RayScene, and loops over a cell's balls: in C, the lanes
// of a GridBall are eight balls for one ray. It drives a ray thus: walk_start(), and then until `at` reaches `end`,
// walk_cell(), walk_stop(), and either a jump to there or walk_probe().

#define FAR 1e15f
#define GRID_STEPS 6
#define BOUNDS_MARGIN 0.01f // A hit that is this far off still finds its cell's list.

LANE_STRUCT(GridBall) {
    Real3 centre;
    Real scale; // 1 over its reach.
    Real strength;
};

LANE_STRUCT(FieldKind) {
    bool cubic, weighted;
};

LANE_STRUCT(Ray) {
    Real3 origin, direction;
    Real side; // 1 outside the solid, and -1 inside.
};

LANE_STRUCT(Walk) {
    Real at, end; // Distances along the ray. All before `at` is clear.
    Real span;    // Of the next probe.
    Real found;   // The distance of the hit, or -1.
};

LANE_STRUCT(GridProbe) {
    Real field[GRID_STEPS + 1];
    Real curvature; // To be multiplied by curvature_factor().
};

LANE_STRUCT(FieldSum) {
    Real value;
    Real3 inward; // The gradient, over twice the falloff.
    Real weight;
    Real3 color; // Times `weight`.
};

LANE_STRUCT(Interval) {
    Real low, high;
};

// `sum` plus what the ball adds where 1 - (distance / reach)^2 is `base`.
LANE_FUNCTION Real add_ball(FieldKind kind, Real sum, GridBall ball, Real base)
{
    base = real_max(base, real(0.0f));
    Real rest = kind.weighted ? base * ball.strength : base;
    return real_fused(base, kind.cubic ? rest * base : rest, sum);
}

// One half of a cell along one axis: 0 is the lower, and 1 the upper.
LANE_FUNCTION Interval half_cell(Real cell, Real which, float cells)
{
    Interval range;
    range.low = cell + which * 0.5f;
    range.high = real_select(is_less(real(cells - 0.75f), range.low), real(FAR), range.low + (0.5f + BOUNDS_MARGIN));
    range.low = real_select(is_less(range.low, real(0.25f)), real(-FAR), range.low - BOUNDS_MARGIN);
    return range;
}

// The least and the greatest of a ball's 1 - (distance / reach)^2 in a box.
LANE_FUNCTION Interval ball_in_box(GridBall ball, Interval x, Interval y, Interval z)
{
    Real3 below = real3_sub(real3(x.low, y.low, z.low), ball.centre);
    Real3 above = real3_sub(ball.centre, real3(x.high, y.high, z.high));
    Real3 nearest =
        real3(real_max(real_max(below.x, above.x), real(0.0f)), real_max(real_max(below.y, above.y), real(0.0f)),
              real_max(real_max(below.z, above.z), real(0.0f)));
    Real3 farthest = real3(real_min(below.x, above.x), real_min(below.y, above.y), real_min(below.z, above.z));
    Interval base;
    base.low = 1.0f - real3_dot(farthest, farthest) * (ball.scale * ball.scale);
    base.high = 1.0f - real3_dot(nearest, nearest) * (ball.scale * ball.scale);
    return base;
}

LANE_FUNCTION Interval bound_ball(FieldKind kind, Interval field, GridBall ball, Interval base)
{
    Real least = add_ball(kind, real(0.0f), ball, base.low), most = add_ball(kind, real(0.0f), ball, base.high);
    field.low += kind.weighted ? real_min(least, most) : least;
    field.high += kind.weighted ? real_max(least, most) : most;
    return field;
}

// Those bounds are too loose to find the inside of a fluid, where a hundred balls overlap. So a cell that they leave in
// doubt is tried again by a Tangent in each eighth of each octant, if rays are going to pass through the solid.
#define SUBCELL_MARGIN (1.7321f * (0.125f + BOUNDS_MARGIN))
#define LONGEST_SUBCELL_LIST 768u // Which keeps the time for one cell within bounds.

LANE_FUNCTION bool tries_subcells(SceneRef scene, int column, int row, int layer, uint ball_count)
{
    bool is_inner = column > 0 && row > 0 && layer > 0 && float_of(column + 1) < AT(scene).cells.x &&
                    float_of(row + 1) < AT(scene).cells.y && float_of(layer + 1) < AT(scene).cells.z;
    return is_inner && ball_count <= LONGEST_SUBCELL_LIST && (AT(scene).ior > 0.0f || AT(scene).tint.w < 1.0f);
}

// Along one axis: `octant` and `eighth` are each 0 or 1.
LANE_FUNCTION Real subcell_centre(int cell, int octant, Real eighth)
{
    return float_of(cell) + float_of(octant) * 0.5f + 0.125f + eighth * 0.25f;
}

LANE_FUNCTION Real3 ray_at(Ray ray, Real along)
{
    return real3_add_scaled(ray.origin, ray.direction, along);
}

LANE_FUNCTION Real size_of(Real3 v)
{
    return real_abs(v.x) + real_abs(v.y) + real_abs(v.z);
}

// Keeps a divisor from 0.
LANE_FUNCTION Real nonzero(Real value)
{
    return real_select(is_less(real_abs(value), real(1e-20f)), real(1e-20f), value);
}

LANE_FUNCTION Walk walk_between(Walk walk, Real origin, Real direction, float low, float high)
{
    Real rate = 1.0f / nonzero(direction), one = (low - origin) * rate, other = (high - origin) * rate;
    walk.at = real_max(walk.at, real_min(one, other));
    walk.end = real_min(walk.end, real_max(one, other));
    return walk;
}

// The part of the ray, up to `limit`, that passes the balls. The caller should move the origin up to it.
LANE_FUNCTION Walk walk_start(SceneRef scene, Ray ray, Real limit, Real span)
{
    Walk walk;
    walk.at = real(0.0f);
    walk.end = limit;
    walk.span = span;
    walk.found = real(-1.0f);
    walk = walk_between(walk, ray.origin.x, ray.direction.x, AT(scene).low.x, AT(scene).high.x);
    walk = walk_between(walk, ray.origin.y, ray.direction.y, AT(scene).low.y, AT(scene).high.y);
    return walk_between(walk, ray.origin.z, ray.direction.z, AT(scene).low.z, AT(scene).high.z);
}

LANE_FUNCTION Real3 cell_around(SceneRef scene, Real3 point)
{
    return real3(real_clamp(real_floor(point.x), 0.0f, AT(scene).cells.x - 1.0f),
                 real_clamp(real_floor(point.y), 0.0f, AT(scene).cells.y - 1.0f),
                 real_clamp(real_floor(point.z), 0.0f, AT(scene).cells.z - 1.0f));
}

LANE_FUNCTION Real cell_index(SceneRef scene, Real3 cell)
{
    return (cell.z * AT(scene).cells.y + cell.y) * AT(scene).cells.x + cell.x;
}

// Farther along one axis than rounding can have held the ray back.
LANE_FUNCTION Real just_ahead(Real origin, Real direction, Real along)
{
    Real gone = direction * along, nudge = (real_abs(origin) + real_abs(gone)) * 3e-7f + 1e-4f;
    return origin + gone + real_select(is_less(direction, real(-1e-20f)), -nudge, nudge);
}

// The cell that the ray is about to cross. As it is found anew each time, a walk keeps no other state.
LANE_FUNCTION Real3 walk_cell(SceneRef scene, Ray ray, Real at)
{
    return cell_around(scene, real3(just_ahead(ray.origin.x, ray.direction.x, at),
                                    just_ahead(ray.origin.y, ray.direction.y, at),
                                    just_ahead(ray.origin.z, ray.direction.z, at)));
}

LANE_FUNCTION Real leave_along(Real origin, Real direction, Real cell, Real around, float cells)
{
    Real plane = cell + real_select(is_less(direction, real(-1e-20f)), -around, around + 1.0f);
    Mask inner = is_less(real_abs(plane - 0.5f * cells), real(0.5f * cells));
    return real_select(inner, (plane - origin) / nonzero(direction), real(FAR));
}

// Where the ray leaves its cell if `gap` is 0, or else the empty cube that a cell with that distance lies in.
LANE_FUNCTION Real walk_stop(SceneRef scene, Ray ray, Walk walk, Real3 cell, Real gap)
{
    Real around = real_max(gap - 1.0f, real(0.0f));
    Real stop = real_min(leave_along(ray.origin.x, ray.direction.x, cell.x, around, AT(scene).cells.x),
                         leave_along(ray.origin.y, ray.direction.y, cell.y, around, AT(scene).cells.y));
    stop = real_min(stop, leave_along(ray.origin.z, ray.direction.z, cell.z, around, AT(scene).cells.z));
    return real_min(real_max(stop, walk.at * (1.0f + 2e-7f) + 5e-5f), walk.end);
}

LANE_FUNCTION Real walk_stride(Walk walk, Real stop)
{
    return real_min(walk.span, stop - walk.at) * (1.0f / float_of(GRID_STEPS));
}

LANE_FUNCTION GridProbe probe_start(void)
{
    GridProbe probe;
    for (int point = 0; point <= GRID_STEPS; point++)
        probe.field[point] = real(0.0f);
    probe.curvature = real(0.0f);
    return probe;
}

// Adds a ball to a probe whose middle point is `centre`.
LANE_FUNCTION GridProbe probe_ball(FieldKind kind, GridProbe probe, GridBall ball, Real3 centre, Real3 direction,
                                   Real stride)
{
    Real3 to_ball = real3_scale(real3_sub(ball.centre, centre), ball.scale);
    Real middle = real3_dot(to_ball, direction), one = stride * ball.scale, two = one + one, three = two + one;
    // Not |to_ball|^2 - middle^2, which cancels for a small, distant ball.
    Real peak = real_max(falloff_base(real3_add_scaled(to_ball, direction, -middle)), real(0.0f));
    probe.field[0] = add_ball(kind, probe.field[0], ball, peak - (middle + three) * (middle + three));
    probe.field[1] = add_ball(kind, probe.field[1], ball, peak - (middle + two) * (middle + two));
    probe.field[2] = add_ball(kind, probe.field[2], ball, peak - (middle + one) * (middle + one));
    probe.field[3] = add_ball(kind, probe.field[3], ball, peak - middle * middle);
    probe.field[4] = add_ball(kind, probe.field[4], ball, peak - (middle - one) * (middle - one));
    probe.field[5] = add_ball(kind, probe.field[5], ball, peak - (middle - two) * (middle - two));
    probe.field[6] = add_ball(kind, probe.field[6], ball, peak - (middle - three) * (middle - three));
    Real curvature = peak * (ball.scale * ball.scale) * (kind.cubic ? peak : real(1.0f));
    Real gap = real_max(real_abs(middle) - three, real(0.0f));
    probe.curvature +=
        real_where(is_less(gap * gap, peak), kind.weighted ? real_abs(curvature * ball.strength) : curvature);
    return probe;
}

// Moves on by what a probe of walk_stride() showed. With `any_hit`, a hit need only lie somewhere in that probe.
LANE_FUNCTION Walk walk_probe(SceneRef scene, Ray ray, Walk walk, Real stop, GridProbe probe, bool any_hit)
{
    float threshold = AT(scene).threshold;
    bool cubic = AT(scene).cubic != 0;
    Real factor = real_select(is_less(ray.side, real(0.0f)), real(curvature_factor(cubic, true)),
                              real(curvature_factor(cubic, AT(scene).weighted != 0)));
    Real stride = walk_stride(walk, stop), grain = (walk.at + size_of(ray_at(ray, walk.at))) * 1e-7f;
    Real sag = step_sag(probe.curvature * factor, stride, grain + 1e-9f, threshold);

    Bracket bracket;
    bracket.index = real(float_of(GRID_STEPS));
    bracket.before = bracket.after = real(0.0f);
    Real after = (probe.field[GRID_STEPS] - threshold) * ray.side, highest = after;
    for (int index = GRID_STEPS - 1; index >= 0; index--) {
        Real before = (probe.field[index] - threshold) * ray.side;
        // The first point is known to be clear, whatever rounding says. So a ray may start on the surface.
        before = index == 0 ? real_min(before, real(0.0f)) : before;
        bracket = bracket_step(bracket, real(float_of(index)), before, after, sag);
        highest = real_max(highest, before);
        after = before;
    }

    Mask splits = is_less(bracket.index, real(float_of(GRID_STEPS)));
    Mask lands = any_hit ? is_less(real(0.0f), highest) : bracket_is_tight(bracket, sag, threshold);
    Real secant = any_hit ? real(0.5f) : bracket.before / real_min(bracket.before - bracket.after, real(-1e-30f));
    Real at = real_select(splits, walk.at + bracket.index * stride, real_min(walk.at + walk.span, stop));
    walk.found = real_select(lands, at + secant * stride, walk.found);
    walk.at = real_select(lands, walk.end, at);
    walk.span = real_select(splits, stride, real_min(walk.span * float_of(GRID_STEPS), real(FAR)));
    return walk;
}

LANE_FUNCTION FieldSum sum_start(void)
{
    FieldSum sum;
    sum.value = sum.weight = real(0.0f);
    sum.inward = sum.color = real3(real(0.0f), real(0.0f), real(0.0f));
    return sum;
}

// `color` is as color_pack() gives it.
LANE_FUNCTION FieldSum sum_ball(FieldKind kind, bool colored, FieldSum sum, GridBall ball, Real color, Real3 point)
{
    Real3 to_ball = real3_scale(real3_sub(ball.centre, point), ball.scale);
    Real base = real_max(falloff_base(to_ball), real(0.0f));
    Real slope = (kind.cubic ? base * base : base) * (kind.weighted ? ball.strength : real(1.0f));
    sum.value += slope * base;
    sum.inward = real3_add_scaled(sum.inward, to_ball, slope * ball.scale);
    if (colored) {
        sum.weight += real_abs(slope * base);
        sum.color = real3_add_scaled(sum.color, color_unpack(color), real_abs(slope * base));
    }
    return sum;
}

// The step of Newton's method along a unit vector, or 0 where that would leave the neighbourhood.
LANE_FUNCTION Real newton_step(SceneRef scene, FieldSum sum, Real3 direction, Real longest)
{
    Real slope = real3_dot(sum.inward, direction) * (AT(scene).cubic != 0 ? 6.0f : 4.0f);
    Real move = (AT(scene).threshold - sum.value) / nonzero(slope);
    return real_where(is_less(real_abs(move), longest), move);
}

// The distance of a hit, given the field where the walk found it.
LANE_FUNCTION Real walk_refine(SceneRef scene, Ray ray, Walk walk, FieldSum sum)
{
    return real_max(walk.found + newton_step(scene, sum, ray.direction, walk.span * 0.5f), real(1e-12f));
}
