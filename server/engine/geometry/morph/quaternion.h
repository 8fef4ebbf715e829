// Rotations as unit quaternions. A quaternion and its negative end alike, but turn opposite ways to get there.
#pragma once

#include "base/vec.h"

typedef struct Quaternion {
    Vec3 vector; // The axis, times the sine of half the angle.
    double w;    // The cosine of half the angle.
} Quaternion;

#define QUATERNION_IDENTITY ((Quaternion){.w = 1})

static inline double quaternion_dot(Quaternion a, Quaternion b)
{
    return vec3_dot(a.vector, b.vector) + a.w * b.w;
}

static inline Quaternion quaternion_scale(Quaternion q, double factor)
{
    return (Quaternion){vec3_scale(q.vector, factor), q.w * factor};
}

// Zero gives the identity.
static inline Quaternion quaternion_normalize(Quaternion q)
{
    double length = sqrt(quaternion_dot(q, q));
    return length > 0 ? quaternion_scale(q, 1 / length) : QUATERNION_IDENTITY;
}

static inline Quaternion quaternion_inverse(Quaternion q)
{
    return (Quaternion){vec3_scale(q.vector, -1), q.w};
}

// First b, then a.
static inline Quaternion quaternion_multiply(Quaternion a, Quaternion b)
{
    Vec3 vector = vec3_add_scaled(vec3_add_scaled(vec3_cross(a.vector, b.vector), b.vector, a.w), a.vector, b.w);
    return (Quaternion){vector, a.w * b.w - vec3_dot(a.vector, b.vector)};
}

static inline Vec3 quaternion_rotate(Quaternion q, Vec3 v)
{
    Vec3 twice = vec3_scale(vec3_cross(q.vector, v), 2);
    return vec3_add(vec3_add_scaled(v, twice, q.w), vec3_cross(q.vector, twice));
}

// From 0 to π.
static inline double quaternion_half_angle(Quaternion q)
{
    return atan2(vec3_length(q.vector), q.w);
}

// Any axis will do where the rotation has none.
static inline Vec3 quaternion_axis(Quaternion q)
{
    return vec3_length(q.vector) > 0 ? vec3_normalize(q.vector) : vec3(1, 0, 0);
}

// This share of the rotation.
static inline Quaternion quaternion_power(Quaternion q, double share)
{
    double half_angle = share * quaternion_half_angle(q);
    return (Quaternion){vec3_scale(quaternion_axis(q), sin(half_angle)), cos(half_angle)};
}

// The rotation that takes the axes to these, which are orthonormal and right-handed. Each candidate is the answer times
// one of its own components, so the longest is the most precise.
static inline Quaternion quaternion_from_axes(Vec3 x, Vec3 y, Vec3 z)
{
    Quaternion candidates[] = {
        {vec3(1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x), y.z - z.y},
        {vec3(x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y), z.x - x.z},
        {vec3(x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z), x.y - y.x},
    };
    Quaternion best = {vec3(y.z - z.y, z.x - x.z, x.y - y.x), 1 + x.x + y.y + z.z};
    double largest = best.w;
    for (int axis = 0; axis < 3; axis++) {
        if (candidates[axis].vector.at[axis] > largest) {
            largest = candidates[axis].vector.at[axis];
            best = candidates[axis];
        }
    }
    return quaternion_normalize(best);
}
