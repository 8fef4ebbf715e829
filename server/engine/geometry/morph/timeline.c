#include "geometry/morph/timeline.h"

#include <stdlib.h>

// Straight lines between this many keys a step follow any of the easings to within 1/1000.
enum { EASED_KEYS = 32 };

// Steps. Frame times are sums of rounded numbers, and one that is meant to land on a mesh must show it exactly.
#define ROUNDING 1e-9

// Steps. An easing needs no key this near to a pose's.
#define KEY_GAP 1e-4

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

// The share of a step's time after which it is `t` of the way along.
static double unease(Easing easing, double t)
{
    if (t == 0 || t == 1)
        return t;
    switch (easing) {
    case EASING_SMOOTH:
        return 0.5 - sin(asin(1 - 2 * t) / 3);
    case EASING_IN:
        return sqrt(t);
    case EASING_OUT:
        return 1 - sqrt(1 - t);
    default:
        return t;
    }
}

typedef struct TimelineKey {
    double time, place;
} TimelineKey;

typedef struct KeyList {
    const Timeline *timeline;
    double low, high; // The places between which keys are wanted.
    TimelineKey *keys;
    size_t count;
} KeyList;

// For a pingpong, on the way back too.
static bool add_key(KeyList *list, double place, Error *err)
{
    const Timeline *timeline = list->timeline;
    if (!mem_reserve(&list->keys, list->count + 2, err))
        return false;
    double at = floor(place) + unease(timeline->easing, place - floor(place));
    list->keys[list->count++] = (TimelineKey){at * timeline->duration, place};
    if (timeline->looping == LOOP_PINGPONG)
        list->keys[list->count++] = (TimelineKey){(2 * (double)timeline->steps - at) * timeline->duration, place};
    return true;
}

static bool is_near_any(const double *places, size_t count, double place)
{
    for (size_t i = 0; i < count; i++) {
        if (fabs(places[i] - place) < KEY_GAP)
            return true;
    }
    return false;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(((const TimelineKey *)a)->time, ((const TimelineKey *)b)->time);
}

// One at each place, and more between them for an easing. Their times rise, even as floats.
static bool list_keys(KeyList *list, const double *places, size_t count, Error *err)
{
    bool ok = list->low == 0 || add_key(list, 0, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_key(list, places[i], err);
    size_t end = list->timeline->easing == EASING_LINEAR ? 0 : (size_t)ceil(list->high) * EASED_KEYS;
    for (size_t i = (size_t)list->low * EASED_KEYS; ok && i < end; i++) {
        size_t step = i / EASED_KEYS;
        double place = (double)step + ease(list->timeline->easing, (double)(i % EASED_KEYS) / EASED_KEYS);
        if (place > list->low && place < list->high && !is_near_any(places, count, place))
            ok = add_key(list, place, err);
    }
    if (!ok)
        return false;
    qsort(list->keys, list->count, sizeof *list->keys, compare_times);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if ((float)list->keys[i].time > (float)list->keys[kept - 1].time)
            list->keys[kept++] = list->keys[i];
    }
    list->count = kept;
    return true;
}

// Shares the weight between the nearest pose on each side. The base's is what the others leave.
static void weigh_poses(const double *places, size_t count, double place, float *weights)
{
    size_t below = count, above = count;
    for (size_t i = 0; i < count; i++) {
        if (places[i] <= place && (below == count || places[i] > places[below]))
            below = i;
        if (places[i] > place && (above == count || places[i] < places[above]))
            above = i;
    }
    assert(below < count);
    double share = above < count ? (place - places[below]) / (places[above] - places[below]) : 0;
    if (below > 0)
        weights[below - 1] = (float)(1 - share);
    if (above > 0 && above < count)
        weights[above - 1] = (float)share;
}

// The keys at the ends of its places have no neighbours outside them, so the timeline is asked what follows.
static bool is_shown(const KeyList *list, size_t key)
{
    double time = list->keys[key].time;
    double next = key + 1 < list->count ? list->keys[key + 1].time : timeline_length(list->timeline);
    MorphPhase phase = timeline_phase(list->timeline, (time + next) / 2);
    double place = (double)phase.from + phase.t;
    return place >= list->low && place <= list->high;
}

bool timeline_keys(const Timeline *timeline, const double *places, bool takes_turns, MeshAnimation *animation,
                   Error *err)
{
    size_t poses = animation->pose_count;
    KeyList list = {timeline, .low = INFINITY};
    for (size_t i = 0; i < poses; i++) {
        list.low = MIN(list.low, places[i]);
        list.high = MAX(list.high, places[i]);
    }
    bool ok = list_keys(&list, places, poses, err) && mem_reserve(&animation->times, list.count, err) &&
              (!takes_turns || mem_reserve(&animation->shown, list.count, err));
    animation->weights = ok ? mem_alloc_zeroed(list.count, (poses - 1) * sizeof(float), err) : NULL;
    for (size_t key = 0; animation->weights && key < list.count; key++) {
        animation->times[key] = (float)list.keys[key].time;
        weigh_poses(places, poses, MAX(list.keys[key].place, list.low), animation->weights + key * (poses - 1));
        if (takes_turns)
            animation->shown[key] = is_shown(&list, key);
    }
    animation->key_count = list.count;
    mem_free(list.keys);
    return animation->weights != NULL;
}
