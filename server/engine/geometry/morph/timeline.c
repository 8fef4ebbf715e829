#include "geometry/morph/timeline.h"

// Straight lines between this many keys a step follow any of the easings to within 1/1000.
enum { EASED_KEYS = 32 };

// Steps. Frame times are sums of rounded numbers, and one that is meant to land on a mesh must show it exactly.
#define ROUNDING 1e-9

static size_t steps_per_cycle(const Timeline *timeline)
{
    return timeline->looping == LOOP_PINGPONG ? 2 * timeline->steps : timeline->steps;
}

double timeline_length(const Timeline *timeline)
{
    return (double)steps_per_cycle(timeline) * timeline->duration;
}

static double ease(Easing easing, double t)
{
    switch (easing) {
    case EASING_SMOOTH:
        return t * t * (3 - 2 * t);
    case EASING_IN:
        return t * t;
    case EASING_OUT:
        return t * (2 - t);
    default:
        return t;
    }
}

MorphPhase timeline_phase(const Timeline *timeline, double time)
{
    double at = time / timeline->duration, cycle = (double)steps_per_cycle(timeline), steps = (double)timeline->steps;
    if (fabs(at - round(at)) < ROUNDING)
        at = round(at);
    // A cycle owns its last moment, so that an animation of one cycle has both ends.
    if (timeline->looping != LOOP_ONCE && at != 0)
        at -= cycle * (ceil(at / cycle) - 1);
    if (timeline->looping == LOOP_PINGPONG)
        at = MIN(at, cycle - at);
    at = CLAMP(at, 0, steps);
    size_t from = MIN((size_t)at, timeline->steps - 1);
    return (MorphPhase){from, ease(timeline->easing, at - (double)from)};
}

bool timeline_keys(const Timeline *timeline, MeshAnimation *animation, Error *err)
{
    size_t per_step = timeline->easing == EASING_LINEAR ? 1 : EASED_KEYS;
    size_t count = per_step * steps_per_cycle(timeline) + 1;
    animation->times = mem_alloc(count, sizeof(float), err);
    if (!animation->times)
        return false;
    animation->weights = mem_alloc_zeroed(count, timeline->steps * sizeof(float), err);
    if (!animation->weights)
        return false;
    for (size_t key = 0; key < count; key++) {
        double time = timeline->duration * (double)key / (double)per_step;
        MorphPhase phase = timeline_phase(timeline, time);
        float *weights = animation->weights + key * timeline->steps;
        animation->times[key] = (float)time;
        weights[phase.from] = (float)phase.t;
        if (phase.from > 0)
            weights[phase.from - 1] = (float)(1 - phase.t);
    }
    animation->key_count = count;
    return true;
}
