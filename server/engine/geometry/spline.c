// Cubic Hermite pieces, with the slopes of Fritsch and Butland, "A Method for Constructing Local Monotone Piecewise
// Cubic Interpolants" (1984), carried over to vectors. Unlike Catmull-Rom's, they do not overshoot where a long, slow
// piece meets a short, fast one, and between two equal keys the curve stands still.
#include "geometry/spline.h"

static double span_of(const SplineKey *piece)
{
    return piece[1].time - piece[0].time;
}

static Vec3 mean_velocity(const SplineKey *piece)
{
    return vec3_scale(vec3_sub(piece[1].value, piece[0].value), 1 / span_of(piece));
}

// The mean of the two directions, which is shorter for a sharper turn, times a weighted harmonic mean of the speeds.
static Vec3 velocity_between(const SplineKey *before, const SplineKey *after)
{
    Vec3 in = mean_velocity(before), out = mean_velocity(after);
    double speed_in = vec3_length(in), speed_out = vec3_length(out);
    if (speed_in == 0 || speed_out == 0)
        return vec3_all(0);
    double weight_in = span_of(before) + 2 * span_of(after), weight_out = 2 * span_of(before) + span_of(after);
    double speed = (weight_in + weight_out) / (weight_in / speed_in + weight_out / speed_out);
    return vec3_scale(vec3_add(vec3_normalize(in), vec3_normalize(out)), speed / 2);
}

// The one that leaves no acceleration at that end of the piece.
static Vec3 natural_velocity(const SplineKey *piece, Vec3 at_other_end)
{
    return vec3_add_scaled(vec3_scale(mean_velocity(piece), 1.5), at_other_end, -0.5);
}

void spline_fit(Spline spline, double start, double end, bool loops)
{
    for (size_t i = 0; i < spline.count; i++) {
        SplineKey *key = &spline.keys[i];
        key->velocity = i > 0 && i + 1 < spline.count ? velocity_between(key - 1, key) : vec3_all(0);
    }
    if (spline.count < 2)
        return;
    SplineKey *first = spline.keys, *last = first + spline.count - 1;
    bool starts_moving = first->time <= start, ends_moving = last->time >= end;
    if (starts_moving && ends_moving && (loops || spline.count == 2)) {
        first->velocity = last->velocity = velocity_between(last - 1, first);
        return;
    }
    if (starts_moving)
        first->velocity = natural_velocity(first, first[1].velocity);
    if (ends_moving)
        last->velocity = natural_velocity(last - 1, last[-1].velocity);
}

Vec3 spline_at(Spline spline, double time)
{
    assert(spline.count > 0);
    const SplineKey *from = spline.keys, *to = from + spline.count - 1;
    if (time <= from->time || time >= to->time)
        return (time <= from->time ? from : to)->value;
    while (to - from > 1) {
        const SplineKey *middle = from + (to - from) / 2;
        *(middle->time <= time ? &from : &to) = middle;
    }
    double span = span_of(from), t = (time - from->time) / span;
    Vec3 move = vec3_scale(vec3_sub(to->value, from->value), t * t * (3 - 2 * t));
    move = vec3_add_scaled(move, from->velocity, span * t * (1 - t) * (1 - t));
    return vec3_add(from->value, vec3_add_scaled(move, to->velocity, span * t * t * (t - 1)));
}
