// Where a packet of rays from the eye meets a list of balls, by the method of shaders/rays_roots.glsl.
// For trace_native.wide.simd.c, which drives the packets:
//   slab_before(), then while there is a slab_next(): search_enter(), and search_step() until no ray is searching;
//   lastly refine_hits() and shade_hits().
// The eye is at zero and looks down -z.
#pragma once

#include "render/balls/ray_lanes.h"
#include "render/balls/sweep.h"

#define PROBE_STEPS 4
#define SLAB_DEPTH 1.1f // In reaches.

// One ball along one ray. At distance t it adds strength * max(0, peak - (t*scale - middle)^2)^falloff.
typedef struct Chord {
    Real peak, middle;
    Real curvature; // Times curvature_factor(), no less than minus the second derivative of that, anywhere.
} Chord;

// A ball that one of the packet's rays meets.
typedef struct BallCrossing {
    Chord chord;
    ViewBall ball;
} BallCrossing;

// The balls that a packet may meet, whose fronts never fall.
typedef struct RayList {
    int first, end;
    float threshold;
    bool cubic, weighted, colored; // Constants, so that each combination compiles to its own loops.
    const BallCrossing *crossings;
} RayList;

// The field less the threshold at evenly spaced points, and the sum of the curvatures between the outer two.
typedef struct FieldProbe {
    Real excess[PROBE_STEPS + 1];
    Real curvature;
} FieldProbe;

// A range of distances from the eye, and the part of the list that may lie in it.
typedef struct RaySlab {
    int first, end;
    float start, stop;
} RaySlab;

typedef struct RootSearch {
    Mask searching; // In this slab.
    Real passed;    // From the slab's start; all that is clear.
    Real span;      // Of the next probe.

    Mask found;
    Real distance;
    Real error_bound; // The surface lies no farther than this from `distance`.
    int first, end;   // The part of the list that may lie at the hits.
} RootSearch;

typedef struct HitSurface {
    Real depth; // As in a EyeHit.
    Real3 normal, color;
} HitSurface;

typedef struct EyeHit {
    Real depth; // Along the view axis; 0 where nothing is hit.
    Real color;
} EyeHit;

ALWAYS_INLINE Real3 centre_of(ViewBall ball)
{
    return real3(real(ball.x), real(ball.y), real(ball.z));
}

// (x, y) is where the ray crosses the plane z = -1.
ALWAYS_INLINE Real3 ray_direction(Real x, Real y)
{
    Real3 through = real3(x, y, real(-1.0f));
    return real3_scale(through, 1.0f / real_sqrt(real3_dot(through, through)));
}

ALWAYS_INLINE Chord chord_of(RayList list, ViewBall ball, Real3 direction)
{
    Chord chord;
    chord.middle = real3_dot(centre_of(ball), direction);
    // Not |centre|^2 - middle^2, which cancels for a small, distant ball.
    chord.peak = real_max(falloff_base(real3_add_scaled(centre_of(ball), direction, -chord.middle)), real(0.0f));
    chord.curvature = chord.peak * (ball.scale * ball.scale);
    if (list.cubic)
        chord.curvature *= chord.peak;
    if (list.weighted)
        chord.curvature = real_abs(chord.curvature * ball.strength);
    return chord;
}

ALWAYS_INLINE Real add_falloff(RayList list, Real sum, ViewBall ball, Chord chord, Real along)
{
    Real base = real_max(real_fused(-along, along, chord.peak), real(0.0f));
    Real rest = list.weighted ? base * ball.strength : base;
    return real_fused(base, list.cubic ? rest * base : rest, sum);
}

ALWAYS_INLINE FieldProbe probe_field(RayList list, RaySlab slab, Real centre, Real stride)
{
    FieldProbe probe;
    for (int point = 0; point <= PROBE_STEPS; point++)
        probe.excess[point] = real(-list.threshold);
    probe.curvature = real(0.0f);
    for (int i = slab.first; i < slab.end; i++) {
        ViewBall ball = list.crossings[i].ball;
        Chord chord = list.crossings[i].chord;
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

// With no such step, the index is PROBE_STEPS.
ALWAYS_INLINE Bracket first_bracket(FieldProbe probe, Real sag)
{
    Bracket bracket;
    bracket.index = real(PROBE_STEPS);
    bracket.before = bracket.after = real(0.0f);
    for (int index = PROBE_STEPS - 1; index >= 0; index--)
        bracket = bracket_step(bracket, real(index), probe.excess[index], probe.excess[index + 1], sag);
    return bracket;
}

// Narrows `stop` so that the slab from `start` is not deep for this ball.
ALWAYS_INLINE float slab_stop(float start, float stop, ViewBall ball)
{
    float own = (ball.front > start ? ball.front : start) + (0.5f * SLAB_DEPTH) * (ball.back - ball.front);
    return own < stop ? own : stop;
}

ALWAYS_INLINE RaySlab slab_before(RayList list, float start)
{
    RaySlab slab;
    slab.first = slab.end = list.first;
    slab.start = slab.stop = start;
    return slab;
}

// Skips empty space. Once nothing is left before `limit`, the result has no depth.
ALWAYS_INLINE RaySlab slab_next(RayList list, RaySlab slab, float limit)
{
    slab.start = slab.stop;
    while (slab.first < list.end && list.crossings[slab.first].ball.back <= slab.start)
        slab.first++;
    if (slab.first == list.end)
        return slab;
    ViewBall oldest = list.crossings[slab.first].ball;
    slab.start = oldest.front > slab.start ? oldest.front : slab.start;
    slab.stop = slab_stop(slab.start, limit, oldest);
    for (slab.end = slab.end > slab.first ? slab.end : slab.first + 1; slab.end < list.end; slab.end++) {
        ViewBall next = list.crossings[slab.end].ball;
        if (next.front >= slab.stop)
            break;
        slab.stop = slab_stop(slab.start, slab.stop, next);
    }
    return slab;
}

ALWAYS_INLINE RootSearch search_start(void)
{
    RootSearch search;
    search.passed = search.span = search.distance = search.error_bound = real(0.0f);
    search.searching = search.found = is_less(search.span, search.span);
    search.first = search.end = 0;
    return search;
}

ALWAYS_INLINE RootSearch search_enter(RootSearch search, RaySlab slab)
{
    search.searching = mask_not(search.found);
    search.passed = real(0.0f);
    search.span = real(slab.stop - slab.start);
    search.first = mask_any(search.found) ? search.first : slab.first;
    return search;
}

ALWAYS_INLINE RootSearch search_step(RayList list, RaySlab slab, RootSearch search)
{
    Real left = (slab.stop - slab.start) - search.passed, stride = real_min(search.span, left) * 0.25f;
    Real centre = real_fused(stride, real(2.0f), search.passed + slab.start);
    FieldProbe probe = probe_field(list, slab, centre, stride);
    Real curvature = probe.curvature * curvature_factor(list.cubic, list.weighted);
    Real sag = step_sag(curvature, stride, real(4e-7f * slab.stop), fabsf(list.threshold));
    Bracket bracket = first_bracket(probe, sag);
    search.passed = real_fused(bracket.index, stride, search.passed);

    Real rise = bracket.after - bracket.before;
    Mask crosses = bracket_is_tight(bracket, sag, fabsf(list.threshold));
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
ALWAYS_INLINE HitSurface refine_hits(RayList list, const RayCast *cast, Real3 direction, RootSearch hit)
{
    Real excess = real(-list.threshold), weight = real(1e-30f);
    Real3 inward = real3(real(0.0f), real(0.0f), real(0.0f)), color = inward;
    for (int i = hit.first; i < hit.end; i++) {
        ViewBall ball = list.crossings[i].ball;
        Real3 to_centre = real3_add_scaled(centre_of(ball), direction, hit.distance * -ball.scale);
        Real base = real_max(falloff_base(to_centre), real(0.0f));
        Real slope = list.cubic ? base * base : base;
        if (list.weighted)
            slope *= ball.strength;
        excess = real_fused(slope, base, excess);
        inward = real3_add_scaled(inward, to_centre, slope * ball.scale);
        if (list.colored) {
            weight += real_abs(slope * base);
            color = real3_add_scaled(color, color_unpack(real(ball.color)), real_abs(slope * base));
        }
    }
    Real nudge = excess / real_max(real3_dot(inward, direction) * (list.cubic ? 6.0f : 4.0f), real(1e-30f));
    Real along = hit.distance - real_where(is_less(real_abs(nudge), hit.error_bound), nudge);

    inward =
        real3_scale(inward, hit.distance + hit.error_bound); // Free of the scene's unit, its square stays in range.
    HitSurface surface;
    Mask shows = mask_and(hit.found, is_less(along * real3_dot(direction, real3_all(cast->to_floor)), real(1.0f)));
    surface.depth = real_where(shows, real_max(along * -direction.z, real(1e-30f)));
    surface.normal = real3_scale(inward, -1.0f / real_sqrt(real3_dot(inward, inward) + 1e-30f));
    surface.color = list.colored ? real3_scale(color, 1.0f / weight) : real3_all(cast->scene.tint);
    return surface;
}

ALWAYS_INLINE EyeHit shade_hits(const RayCast *cast, Real3 direction, HitSurface surface)
{
    Real3 toward_eye = real3_scale(direction, real(-1.0f)), key = real3_all(cast->scene.key_in_view);
    return (EyeHit){surface.depth,
                    color_pack(studio_light(surface.color, surface.normal, toward_eye, key, real(1.0f), real(1.0f)))};
}
