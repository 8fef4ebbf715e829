// Where rays meet metaballs, in the lane dialect: this file is both the shader and the native kernel.
//
// A bound on the field's second derivative tells which steps along a ray may hold a root, so no thin part is missed
// (Kalra and Barr, "Guaranteed Ray Intersections with Implicit Surfaces", 1989).
//
// The eye is at zero and looks down -z. The includer defines:
//   ViewBall  x, y, z, scale   the centre over the reach, and 1 over the reach
//             front, back      distances from the eye between which it lies; a list's fronts never fall
//             strength, color  the colour as color_pack() gives it
//   RayList   first, end       the balls that these rays may meet
//             threshold, tint  the latter is the colour, unless `colored`
//             cubic, weighted, colored   constants, so that each combination compiles to its own loops
//   list_ball(list, i), and list_chord(list, i, direction), which is chord_of() or a stored copy of it.
// It also drives the rays, in whatever order suits its machine:
//   slab_before(), then while there is a slab_next(): search_enter(), and search_step() until no ray is searching;
//   lastly refine_hits() and shade_hits().
// From inside the solid, strengths and threshold are negated, so a ray always looks for the field to rise.

#define PROBE_STEPS 4
#define SLAB_DEPTH 1.1f // In reaches.

// One ball along one ray. At distance t it adds strength * max(0, peak - (t*scale - middle)^2)^falloff.
struct Chord {
    Real peak, middle;
    Real curvature; // Times curvature_factor(), no less than minus the second derivative of that, anywhere.
};

// The field less the threshold at evenly spaced points, and the sum of the curvatures between the outer two.
struct FieldProbe {
    Real excess[PROBE_STEPS + 1];
    Real curvature;
};

// The first step of a probe in which the field may pass the threshold.
struct Bracket {
    Real index, before, after;
};

// A range of distances from the eye, and the part of the list that may lie in it.
struct RaySlab {
    int first, end;
    float start, stop;
};

struct RootSearch {
    Mask searching; // In this slab.
    Real passed;    // From the slab's start; all that is clear.
    Real span;      // Of the next probe.

    Mask found;
    Real distance;
    Real error_bound;     // The surface lies no farther than this from `distance`.
    int first, end; // The part of the list that may lie at the hits.
};

struct HitSurface {
    Real depth; // As in a RayHit.
    Real3 normal, color;
};

struct RayHit {
    Real depth; // Along the view axis; 0 where nothing is hit.
    Real color;
};

LANE_FUNCTION Real3 centre_of(ViewBall ball)
{
    return real3(real(ball.x), real(ball.y), real(ball.z));
}

// 1 - |v|^2
LANE_FUNCTION Real falloff_base(Real3 v)
{
    return real_fused(-v.x, v.x, real_fused(-v.y, v.y, real_fused(-v.z, v.z, real(1.0f))));
}

// Eight bits a channel, red lowest, as a whole number that a float holds exactly.
LANE_FUNCTION Real color_pack(Real3 color)
{
    Real3 level = plus_scaled(real3(real(0.5f), real(0.5f), real(0.5f)), color, real(255.0f));
    return real_floor(level.x) + real_floor(level.y) * 256.0f + real_floor(level.z) * 65536.0f;
}

LANE_FUNCTION Real3 color_unpack(float bits)
{
    Real upper = real_floor(real(bits * (1.0f / 256.0f))), blue = real_floor(upper * (1.0f / 256.0f));
    return scaled(real3(bits - upper * 256.0f, upper - blue * 256.0f, blue), real(1.0f / 255.0f));
}

// (x, y) is where the ray crosses the plane z = -1.
LANE_FUNCTION Real3 ray_direction(Real x, Real y)
{
    Real3 through = real3(x, y, real(-1.0f));
    return scaled(through, 1.0f / real_sqrt(dot_of(through, through)));
}

// With g = peak - u^2, so that 0 <= g <= peak, the second derivative of g^2 by u is 8*peak - 12*g, which lies between
// -4*peak and 8*peak; that of g^3 is 24*peak*g - 30*g^2, at most 6*peak^2 in size. A negative strength swaps the ends.
LANE_FUNCTION float curvature_factor(RayList list)
{
    return list.cubic ? 6.0f : list.weighted ? 8.0f : 4.0f;
}

LANE_FUNCTION Chord chord_of(RayList list, ViewBall ball, Real3 direction)
{
    Chord chord;
    chord.middle = dot_of(centre_of(ball), direction);
    // Not |centre|^2 - middle^2, which cancels for a small, distant ball.
    chord.peak = real_max(falloff_base(plus_scaled(centre_of(ball), direction, -chord.middle)), real(0.0f));
    chord.curvature = chord.peak * (ball.scale * ball.scale);
    if (list.cubic)
        chord.curvature *= chord.peak;
    if (list.weighted)
        chord.curvature = real_abs(chord.curvature * ball.strength);
    return chord;
}

LANE_FUNCTION Real add_falloff(RayList list, Real sum, ViewBall ball, Chord chord, Real along)
{
    Real base = real_max(real_fused(-along, along, chord.peak), real(0.0f));
    Real rest = list.weighted ? base * ball.strength : base;
    return real_fused(base, list.cubic ? rest * base : rest, sum);
}

LANE_FUNCTION FieldProbe probe_field(RayList list, RaySlab slab, Real3 direction, Real centre, Real stride)
{
    FieldProbe probe;
    for (int point = 0; point <= PROBE_STEPS; point++)
        probe.excess[point] = real(-list.threshold);
    probe.curvature = real(0.0f);
    for (int i = slab.first; i < slab.end; i++) {
        ViewBall ball = list_ball(list, i);
        Chord chord = list_chord(list, i, direction);
        Real middle = real_fused(centre, real(ball.scale), -chord.middle), one = stride * ball.scale, two = one + one;
        probe.excess[0] = add_falloff(list, probe.excess[0], ball, chord, middle - two);
        probe.excess[1] = add_falloff(list, probe.excess[1], ball, chord, middle - one);
        probe.excess[2] = add_falloff(list, probe.excess[2], ball, chord, middle);
        probe.excess[3] = add_falloff(list, probe.excess[3], ball, chord, middle + one);
        probe.excess[4] = add_falloff(list, probe.excess[4], ball, chord, middle + two);
        probe.curvature += real_where(is_less(real_abs(middle), two + 1.0f), chord.curvature);
    }
    return probe;
}

// If f'' >= -M over a step h, f lies under its chord plus sag*s*(1 - s), where sag = M*h^2/2 and s runs from 0 to 1.
// That parabola's top is max(ends) + max(0, sag - |rise|)^2 / (4*sag). Where it is not positive, nothing is missed.
LANE_FUNCTION Bracket bracket_step(Bracket later, Real index, Real before, Real after, Real sag)
{
    Real top = real_max(before, after), slack = real_max(sag - real_abs(after - before), real(0.0f));
    Mask may_cross = is_less(real(0.0f), real_max(top, real_fused(slack, slack, 4.0f * sag * top)));
    later.index = real_select(may_cross, index, later.index);
    later.before = real_select(may_cross, before, later.before);
    later.after = real_select(may_cross, after, later.after);
    return later;
}

// With no such step, the index is PROBE_STEPS.
LANE_FUNCTION Bracket first_bracket(FieldProbe probe, Real sag)
{
    Bracket bracket;
    bracket.index = real(PROBE_STEPS);
    bracket.before = bracket.after = real(0.0f);
    for (int index = PROBE_STEPS - 1; index >= 0; index--)
        bracket = bracket_step(bracket, real(index), probe.excess[index], probe.excess[index + 1], sag);
    return bracket;
}

// Narrows `stop` so that the slab from `start` is not deep for this ball.
LANE_FUNCTION float slab_stop(float start, float stop, ViewBall ball)
{
    float own = (ball.front > start ? ball.front : start) + (0.5f * SLAB_DEPTH) * (ball.back - ball.front);
    return own < stop ? own : stop;
}

LANE_FUNCTION RaySlab slab_before(RayList list, float start)
{
    RaySlab slab;
    slab.first = slab.end = list.first;
    slab.start = slab.stop = start;
    return slab;
}

// Skips empty space. Once nothing is left before `limit`, the result has no depth.
LANE_FUNCTION RaySlab slab_next(RayList list, RaySlab slab, float limit)
{
    slab.start = slab.stop;
    while (slab.first < list.end && list_ball(list, slab.first).back <= slab.start)
        slab.first++;
    if (slab.first == list.end)
        return slab;
    ViewBall oldest = list_ball(list, slab.first);
    slab.start = oldest.front > slab.start ? oldest.front : slab.start;
    slab.stop = slab_stop(slab.start, limit, oldest);
    for (slab.end = slab.end > slab.first ? slab.end : slab.first + 1; slab.end < list.end; slab.end++) {
        ViewBall next = list_ball(list, slab.end);
        if (next.front >= slab.stop)
            break;
        slab.stop = slab_stop(slab.start, slab.stop, next);
    }
    return slab;
}

LANE_FUNCTION RootSearch search_start(void)
{
    RootSearch search;
    search.passed = search.span = search.distance = search.error_bound = real(0.0f);
    search.searching = search.found = is_less(search.span, search.span);
    search.first = search.end = 0;
    return search;
}

LANE_FUNCTION RootSearch search_enter(RootSearch search, RaySlab slab)
{
    search.searching = mask_not(search.found);
    search.passed = real(0.0f);
    search.span = real(slab.stop - slab.start);
    search.first = mask_any(search.found) ? search.first : slab.first;
    return search;
}

// A ray strides on if its probe is clear, and else splits the bracketed step, until a secant can finish it.
LANE_FUNCTION RootSearch search_step(RayList list, Real3 direction, RaySlab slab, RootSearch search)
{
    float level = list.threshold < 0.0f ? -list.threshold : list.threshold;
    Real left = (slab.stop - slab.start) - search.passed, stride = real_min(search.span, left) * 0.25f;
    Real centre = real_fused(stride, real(2.0f), search.passed + slab.start);
    FieldProbe probe = probe_field(list, slab, direction, centre, stride);
    // The search ends where a float can resolve neither the sag nor the step.
    Mask resolved = is_less(real(4e-7f * slab.stop), stride);
    Real bulge = real_where(resolved, stride * stride * (0.5f * curvature_factor(list)));
    Real sag = real_max(real_fused(probe.curvature, bulge, real(-1e-6f * level)), real(0.0f));
    Bracket bracket = first_bracket(probe, sag);
    search.passed = real_fused(bracket.index, stride, search.passed);

    // Such a step has one crossing. The secant misses it by about a twelfth of the step at most, and the Newton step
    // that follows by a hundredth of that.
    Real rise = bracket.after - bracket.before;
    Mask straight = is_less(3.0f * sag, real_min(rise, real(0.3f * level)));
    Mask crosses = mask_and(straight, is_less(real(0.0f), bracket.after));
    Mask begun = is_less(real(0.0f), bracket.before); // Rounding hid the crossing from the step before.
    Mask lands = mask_and(search.searching, mask_or(begun, crosses));
    Real secant = real_where(mask_not(begun), stride * bracket.before / rise);
    search.found = mask_or(search.found, lands);
    search.distance = real_select(lands, (search.passed + slab.start) - secant, search.distance);
    search.error_bound = real_select(lands, stride, search.error_bound);
    search.end = mask_any(lands) ? slab.end : search.end;

    Mask splits = is_less(bracket.index, real(PROBE_STEPS)), goes_on = mask_or(splits, is_less(search.span, left));
    search.searching = mask_and(mask_and(search.searching, mask_not(lands)), goes_on);
    search.span = real_select(splits, stride, search.span * real(PROBE_STEPS));
    return search;
}

// The field's gradient at a hit gives both the normal and a step of Newton's method.
LANE_FUNCTION HitSurface refine_hits(RayList list, Real3 direction, RootSearch hit)
{
    Real excess = real(-list.threshold), weight = real(1e-30f);
    Real3 inward = real3(real(0.0f), real(0.0f), real(0.0f)), color = inward;
    for (int i = hit.first; i < hit.end; i++) {
        ViewBall ball = list_ball(list, i);
        Real3 to_centre = plus_scaled(centre_of(ball), direction, hit.distance * -ball.scale);
        Real base = real_max(falloff_base(to_centre), real(0.0f));
        Real slope = list.cubic ? base * base : base;
        if (list.weighted)
            slope *= ball.strength;
        excess = real_fused(slope, base, excess);
        inward = plus_scaled(inward, to_centre, slope * ball.scale);
        if (list.colored) {
            weight += real_abs(slope * base);
            color = plus_scaled(color, color_unpack(ball.color), real_abs(slope * base));
        }
    }
    Real nudge = excess / real_max(dot_of(inward, direction) * (list.cubic ? 6.0f : 4.0f), real(1e-30f));
    Real along = hit.distance - real_where(is_less(real_abs(nudge), hit.error_bound), nudge);

    inward = scaled(inward, hit.distance + hit.error_bound); // Free of the scene's unit, its square stays in range.
    HitSurface surface;
    surface.depth = real_where(hit.found, real_max(along * -direction.z, real(1e-30f)));
    surface.normal = scaled(inward, -1.0f / real_sqrt(dot_of(inward, inward) + 1e-30f));
    surface.color = list.colored ? scaled(color, 1.0f / weight) : color_unpack(list.tint);
    return surface;
}

LANE_FUNCTION RayHit shade_hits(Real3 direction, HitSurface surface)
{
    RayHit result;
    result.depth = surface.depth;
    result.color = color_pack(studio_light(surface.color, surface.normal, scaled(direction, real(-1.0f)), STUDIO_KEY,
                                           real(1.0f), real(1.0f)));
    return result;
}
