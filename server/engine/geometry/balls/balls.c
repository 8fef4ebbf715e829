#include "geometry/balls/balls.h"

double balls_falloff(double distance, int falloff)
{
    double depth = MAX(1 - distance * distance, 0);
    return depth * depth * (falloff == 3 ? depth : 1);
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
