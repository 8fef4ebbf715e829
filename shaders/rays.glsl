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
// From inside the solid, strengths and threshold are negated, so a ray always looks for the field to rise.

// A slab's depth, in reaches.
#define SLAB_DEPTH 1.25f

// One ball along one ray. At distance t it adds strength · max(0, peak − (t·scale − middle)²)^falloff.
struct Chord {
    Real peak, middle;
    Real bend; // Times bend_factor(), no less than minus the second derivative of that, anywhere.
};

// The field less the threshold at five evenly spaced points, and the sum of the bends between the outer two.
struct Probe {
    Real excess[5];
    Real bend;
};

// The first step of a probe in which the field may pass the threshold.
struct Suspect {
    Mask found;
    Real index, before, after;
};

struct Hit {
    Mask found;
    Real distance;
    Real doubt; // The surface lies no farther than this from `distance`.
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

// 1 − |v|²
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

// With g = peak − u², so that 0 ≤ g ≤ peak, the second derivative of g² by u is 8·peak − 12·g, which lies between
// −4·peak and 8·peak; that of g³ is 24·peak·g − 30·g², within ±6·peak². A negative strength swaps the two ends.
LANE_FUNCTION float bend_factor(List list)
{
    return list.cubic ? 6.0f : list.weighted ? 8.0f : 4.0f;
}

LANE_FUNCTION Chord chord_of(List list, Ball ball, Real3 direction)
{
    Chord chord;
    chord.middle = dot_of(centre_of(ball), direction);
    // Not |centre|² − middle², which cancels for a small, distant ball.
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

LANE_FUNCTION Probe probe_field(List list, Real3 direction, Real centre, Real pace)
{
    Probe probe;
    probe.excess[0] = probe.excess[1] = probe.excess[2] = probe.excess[3] = probe.excess[4] = real(-list.threshold);
    probe.bend = real(0.0f);
    for (int i = list.first; i < list.end; i++) {
        Ball ball = list_ball(list, i);
        Chord chord = list_chord(list, i, direction);
        Real along = real_fused(centre, real(ball.scale), -chord.middle), one = pace * ball.scale, two = one + one;
        probe.excess[0] = add_falloff(list, probe.excess[0], ball, chord, along - two);
        probe.excess[1] = add_falloff(list, probe.excess[1], ball, chord, along - one);
        probe.excess[2] = add_falloff(list, probe.excess[2], ball, chord, along);
        probe.excess[3] = add_falloff(list, probe.excess[3], ball, chord, along + one);
        probe.excess[4] = add_falloff(list, probe.excess[4], ball, chord, along + two);
        probe.bend += real_where(is_less(real_abs(along), two + 1.0f), chord.bend);
    }
    return probe;
}

// If f″ ≥ −M over a step h, f lies under its chord plus sag·s·(1 − s), where sag = M·h²/2 and s runs from 0 to 1.
// That parabola's top is max(ends) + max(0, sag − |rise|)² / (4·sag). Where it is not positive, nothing is missed.
LANE_FUNCTION Suspect suspect_step(Suspect later, float index, Real before, Real after, Real sag)
{
    Real top = real_max(before, after), slack = real_max(sag - real_abs(after - before), real(0.0f));
    Mask may_cross = is_less(real(0.0f), real_max(top, real_fused(slack, slack, 4.0f * sag * top)));
    later.found = mask_or(later.found, may_cross);
    later.index = real_select(may_cross, real(index), later.index);
    later.before = real_select(may_cross, before, later.before);
    later.after = real_select(may_cross, after, later.after);
    return later;
}

// With no such step, the index is 4.
LANE_FUNCTION Suspect first_suspect(Probe probe, Real sag)
{
    Suspect suspect;
    suspect.index = real(4.0f);
    suspect.before = suspect.after = real(0.0f);
    suspect.found = is_less(suspect.index, real(0.0f));
    suspect = suspect_step(suspect, 3.0f, probe.excess[3], probe.excess[4], sag);
    suspect = suspect_step(suspect, 2.0f, probe.excess[2], probe.excess[3], sag);
    suspect = suspect_step(suspect, 1.0f, probe.excess[1], probe.excess[2], sag);
    return suspect_step(suspect, 0.0f, probe.excess[0], probe.excess[1], sag);
}

// Adds the first crossings between `start` and `start + extent`. Each ray strides while its probe is clear, and
// else splits the suspect step, until the step is so straight that a secant can finish it.
LANE_FUNCTION Hit search_slab(List list, Real3 direction, Mask searching, float start, float extent, Hit hit)
{
    float level = list.threshold < 0.0f ? -list.threshold : list.threshold;
    Real passed = real(0.0f), span = real(extent);
    do {
        Real left = extent - passed, pace = real_min(span, left) * 0.25f;
        Probe probe = probe_field(list, direction, start + real_fused(pace, real(2.0f), passed), pace);
        // The search ends where a float can resolve neither the bulge nor the step.
        Real sag = real_fused(probe.bend, pace * pace * (0.5f * bend_factor(list)), real(-1e-6f * level));
        sag = real_where(is_less(real(4e-7f * (start + extent)), pace), real_max(sag, real(0.0f)));
        Suspect suspect = first_suspect(probe, sag);
        passed = real_fused(suspect.index, pace, passed);

        // Such a step has one crossing. The secant misses it by about a twelfth of the step at most, and the Newton
        // step that follows by a hundredth of that.
        Real rise = suspect.after - suspect.before;
        Mask straight = is_less(3.0f * sag, real_min(rise, real(0.3f * level)));
        Mask begun = is_less(real(0.0f), suspect.before);
        Mask lands = mask_and(searching, mask_or(begun, mask_and(straight, is_less(real(0.0f), suspect.after))));
        Real secant = real_where(mask_not(begun), pace * suspect.before / rise);
        hit.found = mask_or(hit.found, lands);
        hit.distance = real_select(lands, start + (passed - secant), hit.distance);
        hit.doubt = real_select(lands, pace, hit.doubt);

        searching = mask_and(mask_and(searching, mask_not(lands)), mask_or(suspect.found, is_less(span, left)));
        span = real_select(suspect.found, pace, span * 4.0f);
    } while (mask_any(searching));
    return hit;
}

// The field's gradient at the hit gives both the normal and a step of Newton's method.
LANE_FUNCTION Sample shade_hit(List list, Real3 direction, Hit hit)
{
    Real excess = real(-list.threshold), paint = real(1e-30f);
    Real3 inward = real3(real(0.0f), real(0.0f), real(0.0f)), color = inward;
    for (int i = list.first; i < list.end; i++) {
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
    Real3 normal = scaled(inward, -1.0f / real_sqrt(dot_of(inward, inward) + 1e-30f));
    color = list.colored ? scaled(color, 1.0f / paint) : color_unpack(list.tint);
    Sample result;
    result.depth = real_where(hit.found, real_max(along * -direction.z, real(1e-30f)));
    result.color = color_pack(studio_light(color, normal, scaled(direction, real(-1.0f))));
    return result;
}

// Narrows `stop` so that the slab from `start` is not deep for this ball.
LANE_FUNCTION float slab_stop(float start, float stop, Ball ball)
{
    float own = (ball.front > start ? ball.front : start) + (0.5f * SLAB_DEPTH) * (ball.back - ball.front);
    return own < stop ? own : stop;
}

// The first surface between two distances from the eye. Walks the list in slabs, each with just the balls near it.
LANE_FUNCTION Sample trace_rays(List list, Real3 direction, float start, float limit)
{
    Hit hit;
    hit.distance = hit.doubt = real(0.0f);
    hit.found = is_less(hit.distance, real(0.0f));
    List slab = list, struck = list;
    slab.end = struck.end = list.first;
    while (slab.first < list.end && start < limit && mask_any(mask_not(hit.found))) {
        Ball oldest = list_ball(list, slab.first);
        start = oldest.front > start ? oldest.front : start;
        if (oldest.back <= start || start >= limit) {
            slab.first++;
            continue;
        }
        float stop = slab_stop(start, limit, oldest);
        for (slab.end = slab.end > slab.first ? slab.end : slab.first + 1; slab.end < list.end; slab.end++) {
            Ball next = list_ball(list, slab.end);
            if (next.front >= stop)
                break;
            stop = next.back > start ? slab_stop(start, stop, next) : stop;
        }
        Mask searching = mask_not(hit.found);
        struck.first = mask_any(hit.found) ? struck.first : slab.first;
        hit = search_slab(slab, direction, searching, start, stop - start, hit);
        struck.end = mask_any(mask_and(searching, hit.found)) ? slab.end : struck.end;
        start = stop;
    }
    if (mask_any(hit.found))
        return shade_hit(struck, direction, hit);
    Sample miss;
    miss.depth = miss.color = real(0.0f);
    return miss;
}
