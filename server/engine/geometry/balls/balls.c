#include "geometry/balls/balls.h"

double balls_falloff(double distance, int falloff)
{
    double base = MAX(1 - distance * distance, 0);
    return base * base * (falloff == 3 ? base : 1);
}

double balls_lone_size(const Balls *balls, double strength)
{
    if (strength <= balls->threshold)
        return 0;
    double share = balls->threshold / strength;
    return sqrt(1 - (balls->falloff == 3 ? cbrt(share) : sqrt(share)));
}

Box balls_bounds(const Balls *balls, double scale)
{
    Box bounds = BOX_EMPTY;
    for (size_t i = 0; i < balls->particles.count; i++) {
        Vec3 centre = vec3_load(balls->particles.positions + 3 * i);
        bounds = box_join(bounds, box_grow((Box){centre, centre}, scale * balls_radius(balls, i)));
    }
    return box_move(bounds, balls->particles.origin);
}

double balls_typical_radius(const Balls *balls)
{
    const Particles *particles = &balls->particles;
    if (!particles->radii || !particles->count)
        return balls->radius;
    double squares = 0;
    for (size_t i = 0; i < particles->count; i++)
        squares += (double)particles->radii[i] * particles->radii[i];
    return sqrt(squares / (double)particles->count);
}

// A histogram over the floats' exponents and first three bits.
double balls_median_radius(const Balls *balls)
{
    enum { DROPPED_BITS = 20, BUCKETS = 1 << (31 - DROPPED_BITS) };
    const Particles *particles = &balls->particles;
    if (!particles->radii || !particles->count)
        return balls->radius;
    uint32_t counts[BUCKETS] = {0}, bits;
    for (size_t i = 0; i < particles->count; i++) {
        memcpy(&bits, &particles->radii[i], sizeof bits);
        counts[(bits >> DROPPED_BITS) % BUCKETS]++;
    }
    uint32_t bucket = 0;
    for (size_t reached = counts[0]; 2 * reached < particles->count; reached += counts[bucket])
        bucket++;
    bits = bucket << DROPPED_BITS;
    float median;
    memcpy(&median, &bits, sizeof median);
    return median;
}
