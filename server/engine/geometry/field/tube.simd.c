// A stretch is passed over only if it is farther than the nearest piece by more than rounding, so a point's distance
// does not depend on the other lanes.
#include "geometry/field/tube.h"

typedef struct TubeSearch {
    const F32x8 *point;
    float slack;
    F32x8 nearest;
    size_t work;
} TubeSearch;

// Nothing in the stretch is nearer than this.
ALWAYS_INLINE F32x8 distance_to(const TubeStretch *stretch, const F32x8 point[3])
{
    const float *axis = stretch->axis;
    F32x8 x = point[0] - stretch->start[0], y = point[1] - stretch->start[1], z = point[2] - stretch->start[2];
    F32x8 along = f32x8_clamp((x * axis[0] + (y * axis[1] + z * axis[2])) * stretch->inverse_squared_length, 0, 1);
    x -= along * axis[0];
    y -= along * axis[1];
    z -= along * axis[2];
    return f32x8_sqrt(x * x + (y * y + z * z)) - stretch->radius;
}

ALWAYS_INLINE bool may_be_nearer(const TubeSearch *search, F32x8 distance)
{
    return i32x8_bits(WHERE(distance, <, search->nearest + search->slack));
}

static void search_halves(TubeSearch *search, const TubeStretch *stretch)
{
    const TubeStretch *halves[] = {stretch + 1, stretch + stretch->piece_count / 2 * 2};
    F32x8 distances[] = {distance_to(halves[0], search->point), distance_to(halves[1], search->point)};
    search->work += 2;
    int nearer = distances[1][LANES / 2] < distances[0][LANES / 2];
    for (int i = 0; i < 2; i++) {
        int half = i ^ nearer;
        if (halves[half]->piece_count == 1)
            search->nearest = f32x8_min(search->nearest, distances[half]);
        else if (may_be_nearer(search, distances[half]))
            search_halves(search, halves[half]);
    }
}

// To the curve, or `farthest` if that is less.
ALWAYS_INLINE TubeSearch find_distance(const Tube *tube, const F32x8 point[3], F32x8 farthest)
{
    TubeSearch search = {point, tube->slack, farthest, 1};
    F32x8 distance = distance_to(tube->stretches, point);
    if (tube->stretches->piece_count == 1)
        search.nearest = f32x8_min(farthest, distance);
    else if (may_be_nearer(&search, distance))
        search_halves(&search, tube->stretches);
    return search;
}

size_t SIMD(tube_sample)(const Tube *tube, const F32x8 offset[3], F32x8 *out)
{
    TubeSearch search = find_distance(tube, offset, f32x8_all(tube->radius + TUBE_REACH));
    *out = tube->radius - search.nearest;
    return search.work;
}

// Distance changes by no more than a point moves. For a box that is long and thin, the curve's own box says more.
void SIMD(tube_bounds)(const Tube *tube, const Intervals offset[3], Intervals *out)
{
    F32x8 middle[3], squared_half = {0}, squared_gap = {0}, farthest = f32x8_all(tube->radius + TUBE_REACH);
    for (int axis = 0; axis < 3; axis++) {
        F32x8 half = 0.5f * (offset[axis].high - offset[axis].low);
        F32x8 gap = f32x8_max(intervals_abs(offset[axis]).low - tube->half_size[axis], f32x8_all(0));
        middle[axis] = offset[axis].low + half;
        squared_half += half * half;
        squared_gap += gap * gap;
    }
    F32x8 spread = f32x8_sqrt(squared_half) * 1.0001f + 2 * tube->slack;
    F32x8 distance = find_distance(tube, middle, farthest + spread).nearest;
    F32x8 least = f32x8_max(distance - spread * 1.0001f, f32x8_sqrt(squared_gap) - tube->slack);
    *out =
        (Intervals){tube->radius - f32x8_min(distance + spread, farthest), tube->radius - f32x8_min(least, farthest)};
}
