// Where rays meet metaballs, in the lane dialect: this file is both the shader and the native kernel.
//
// The eye is at zero and looks down -z. The includer defines:
//   Ball  x, y, z, scale   the centre over the reach, and 1 over the reach
//         front, back      distances from the eye between which it lies; a list's fronts never fall
//         strength, color  the colour as color_pack() gives it
//   List  first, end       the balls that these rays may meet
//         threshold, tint  the latter is the colour, unless `colored`
//         cubic, weighted, colored   constants, so that each combination compiles to its own loops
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
    Real bend; // Times bend_factor(), no less than minus the second derivative of that, anywhere.
};

// The field less the threshold at evenly spaced points, and the sum of the bends between the outer two.
struct Probe {
    Real excess[PROBE_STEPS + 1];
    Real bend;
};

// The first step of a probe in which the field may pass the threshold.
struct Suspect {
    Real index, before, after;
};

// A range of distances from the eye, and the part of the list that may lie in it.
struct Slab {
    int first, end;
    float start, stop;
};

struct Search {
    Mask searching; // In this slab.
    Real passed;    // From the slab's start; all that is clear.
    Real span;      // Of the next probe.

    Mask found;
    Real distance;
    Real doubt;     // The surface lies no farther than this from `distance`.
    int first, end; // The part of the list that may lie at the hits.
};

struct Surface {
    Real depth; // As in a Sample.
    Real3 normal, color;
};

struct Sample {
    Real depth; // Along the view axis; 0 where nothing is hit.
    Real color;
};

LANE_FUNCTION Real dot_of(Real3 a, Real3 b)
{
    return real_fused(a.x, b.x, real_fused(a.y, b.y, a.z * b.z));
}

LANE_FUNCTION Real3 scaled(Real3 v, Real factor)
{
    return real3(v.x * factor, v.y * factor, v.z * factor);
}

LANE_FUNCTION Real3 plus_scaled(Real3 a, Real3 b, Real factor)
{
    return real3(real_fused(b.x, factor, a.x), real_fused(b.y, factor, a.y), real_fused(b.z, factor, a.z));
}

LANE_FUNCTION Real3 centre_of(Ball ball)
{
    return real3(real(ball.x), real(ball.y), real(ball.z));
}

// 1 - |v|^2
LANE_FUNCTION Real depth_inside(Real3 v)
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
LANE_FUNCTION float bend_factor(List list)
{
    return list.cubic ? 6.0f : list.weighted ? 8.0f : 4.0f;
}

LANE_FUNCTION Chord chord_of(List list, Ball ball, Real3 direction)
{
    Chord chord;
    chord.middle = dot_of(centre_of(ball), direction);
    // Not |centre|^2 - middle^2, which cancels for a small, distant ball.
    chord.peak = real_max(depth_inside(plus_scaled(centre_of(ball), direction, -chord.middle)), real(0.0f));
    chord.bend = chord.peak * (ball.scale * ball.scale);
    if (list.cubic)
        chord.bend *= chord.peak;
    if (list.weighted)
        chord.bend = real_abs(chord.bend * ball.strength);
    return chord;
}

LANE_FUNCTION Real add_falloff(List list, Real sum, Ball ball, Chord chord, Real along)
{
    Real depth = real_max(real_fused(-along, along, chord.peak), real(0.0f));
    Real rest = list.weighted ? depth * ball.strength : depth;
    return real_fused(depth, list.cubic ? rest * depth : rest, sum);
}

LANE_FUNCTION Probe probe_field(List list, Slab slab, Real3 direction, Real centre, Real pace)
{
    Probe probe;
    for (int point = 0; point <= PROBE_STEPS; point++)
        probe.excess[point] = real(-list.threshold);
    probe.bend = real(0.0f);
    for (int i = slab.first; i < slab.end; i++) {
        Ball ball = list_ball(list, i);
        Chord chord = list_chord(list, i, direction);
        Real middle = real_fused(centre, real(ball.scale), -chord.middle), one = pace * ball.scale, two = one + one;
        probe.excess[0] = add_falloff(list, probe.excess[0], ball, chord, middle - two);
        probe.excess[1] = add_falloff(list, probe.excess[1], ball, chord, middle - one);
        probe.excess[2] = add_falloff(list, probe.excess[2], ball, chord, middle);
        probe.excess[3] = add_falloff(list, probe.excess[3], ball, chord, middle + one);
        probe.excess[4] = add_falloff(list, probe.excess[4], ball, chord, middle + two);
        probe.bend += real_where(is_less(real_abs(middle), two + 1.0f), chord.bend);
    }
    return probe;
}

// If f'' >= -M over a step h, f lies under its chord plus sag*s*(1 - s), where sag = M*h^2/2 and s runs from 0 to 1.
// That parabola's top is max(ends) + max(0, sag - |rise|)^2 / (4*sag). Where it is not positive, nothing is missed.
LANE_FUNCTION Suspect suspect_step(Suspect later, Real index, Real before, Real after, Real sag)
{
    Real top = real_max(before, after), slack = real_max(sag - real_abs(after - before), real(0.0f));
    Mask may_cross = is_less(real(0.0f), real_max(top, real_fused(slack, slack, 4.0f * sag * top)));
    later.index = real_select(may_cross, index, later.index);
    later.before = real_select(may_cross, before, later.before);
    later.after = real_select(may_cross, after, later.after);
    return later;
}

// With no such step, the index is PROBE_STEPS.
LANE_FUNCTION Suspect first_suspect(Probe probe, Real sag)
{
    Suspect suspect;
    suspect.index = real(PROBE_STEPS);
    suspect.before = suspect.after = real(0.0f);
    for (int index = PROBE_STEPS - 1; index >= 0; index--)
        suspect = suspect_step(suspect, real(index), probe.excess[index], probe.excess[index + 1], sag);
    return suspect;
}

// Narrows `stop` so that the slab from `start` is not deep for this ball.
LANE_FUNCTION float slab_stop(float start, float stop, Ball ball)
{
    float own = (ball.front > start ? ball.front : start) + (0.5f * SLAB_DEPTH) * (ball.back - ball.front);
    return own < stop ? own : stop;
}

LANE_FUNCTION Slab slab_before(List list, float start)
{
    Slab slab;
    slab.first = slab.end = list.first;
    slab.start = slab.stop = start;
    return slab;
}

// Skips empty space. Once nothing is left before `limit`, the result has no depth.
LANE_FUNCTION Slab slab_next(List list, Slab slab, float limit)
{
    slab.start = slab.stop;
    while (slab.first < list.end && list_ball(list, slab.first).back <= slab.start)
        slab.first++;
    if (slab.first == list.end)
        return slab;
    Ball oldest = list_ball(list, slab.first);
    slab.start = oldest.front > slab.start ? oldest.front : slab.start;
    slab.stop = slab_stop(slab.start, limit, oldest);
    for (slab.end = slab.end > slab.first ? slab.end : slab.first + 1; slab.end < list.end; slab.end++) {
        Ball next = list_ball(list, slab.end);
        if (next.front >= slab.stop)
            break;
        slab.stop = slab_stop(slab.start, slab.stop, next);
    }
    return slab;
}

LANE_FUNCTION Search search_start(void)
{
    Search search;
    search.passed = search.span = search.distance = search.doubt = real(0.0f);
    search.searching = search.found = is_less(search.span, search.span);
    search.first = search.end = 0;
    return search;
}

LANE_FUNCTION Search search_enter(Search search, Slab slab)
{
    search.searching = mask_not(search.found);
    search.passed = real(0.0f);
    search.span = real(slab.stop - slab.start);
    search.first = mask_any(search.found) ? search.first : slab.first;
    return search;
}

// A ray strides on if its probe is clear, and else splits the suspect step, until a secant can finish it.
LANE_FUNCTION Search search_step(List list, Real3 direction, Slab slab, Search search)
{
    float level = list.threshold < 0.0f ? -list.threshold : list.threshold;
    Real left = (slab.stop - slab.start) - search.passed, pace = real_min(search.span, left) * 0.25f;
    Probe probe = probe_field(list, slab, direction, real_fused(pace, real(2.0f), search.passed + slab.start), pace);
    // The search ends where a float can resolve neither the sag nor the step.
    Real bulge = real_where(is_less(real(4e-7f * slab.stop), pace), pace * pace * (0.5f * bend_factor(list)));
    Real sag = real_max(real_fused(probe.bend, bulge, real(-1e-6f * level)), real(0.0f));
    Suspect suspect = first_suspect(probe, sag);
    search.passed = real_fused(suspect.index, pace, search.passed);

    // Such a step has one crossing. The secant misses it by about a twelfth of the step at most, and the Newton step
    // that follows by a hundredth of that.
    Real rise = suspect.after - suspect.before;
    Mask crosses = mask_and(is_less(3.0f * sag, real_min(rise, real(0.3f * level))), is_less(real(0.0f), suspect.after));
    Mask begun = is_less(real(0.0f), suspect.before); // Rounding hid the crossing from the step before.
    Mask lands = mask_and(search.searching, mask_or(begun, crosses));
    Real secant = real_where(mask_not(begun), pace * suspect.before / rise);
    search.found = mask_or(search.found, lands);
    search.distance = real_select(lands, (search.passed + slab.start) - secant, search.distance);
    search.doubt = real_select(lands, pace, search.doubt);
    search.end = mask_any(lands) ? slab.end : search.end;

    Mask splits = is_less(suspect.index, real(PROBE_STEPS)), goes_on = mask_or(splits, is_less(search.span, left));
    search.searching = mask_and(mask_and(search.searching, mask_not(lands)), goes_on);
    search.span = real_select(splits, pace, search.span * real(PROBE_STEPS));
    return search;
}

// The field's gradient at a hit gives both the normal and a step of Newton's method.
LANE_FUNCTION Surface refine_hits(List list, Real3 direction, Search hit)
{
    Real excess = real(-list.threshold), paint = real(1e-30f);
    Real3 inward = real3(real(0.0f), real(0.0f), real(0.0f)), color = inward;
    for (int i = hit.first; i < hit.end; i++) {
        Ball ball = list_ball(list, i);
        Real3 to_centre = plus_scaled(centre_of(ball), direction, hit.distance * -ball.scale);
        Real depth = real_max(depth_inside(to_centre), real(0.0f));
        Real slope = list.cubic ? depth * depth : depth;
        if (list.weighted)
            slope *= ball.strength;
        excess = real_fused(slope, depth, excess);
        inward = plus_scaled(inward, to_centre, slope * ball.scale);
        if (list.colored) {
            paint += real_abs(slope * depth);
            color = plus_scaled(color, color_unpack(ball.color), real_abs(slope * depth));
        }
    }
    Real nudge = excess / real_max(dot_of(inward, direction) * (list.cubic ? 6.0f : 4.0f), real(1e-30f));
    Real along = hit.distance - real_where(is_less(real_abs(nudge), hit.doubt), nudge);

    inward = scaled(inward, hit.distance + hit.doubt); // Free of the scene's unit, its square stays in range.
    Surface surface;
    surface.depth = real_where(hit.found, real_max(along * -direction.z, real(1e-30f)));
    surface.normal = scaled(inward, -1.0f / real_sqrt(dot_of(inward, inward) + 1e-30f));
    surface.color = list.colored ? scaled(color, 1.0f / paint) : color_unpack(list.tint);
    return surface;
}

LANE_FUNCTION Sample shade_hits(Real3 direction, Surface surface)
{
    Sample result;
    result.depth = surface.depth;
    result.color = color_pack(studio_light(surface.color, surface.normal, scaled(direction, real(-1.0f))));
    return result;
}
