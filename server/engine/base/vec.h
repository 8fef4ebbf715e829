// Points, directions and boxes, in doubles. Space is right-handed with +y up.
#pragma once

#include <math.h>

#include "base/macros.h"

typedef union Vec3 {
    struct {
        double x, y, z;
    };
    double at[3];
} Vec3;

typedef struct Box {
    Vec3 low, high;
} Box;

#define BOX_EMPTY ((Box){{{INFINITY, INFINITY, INFINITY}}, {{-INFINITY, -INFINITY, -INFINITY}}})

static inline Vec3 vec3(double x, double y, double z)
{
    return (Vec3){{x, y, z}};
}

static inline Vec3 vec3_all(double value)
{
    return vec3(value, value, value);
}

static inline Vec3 vec3_load(const float *xyz)
{
    return vec3(xyz[0], xyz[1], xyz[2]);
}

static inline void vec3_store(float *xyz, Vec3 v)
{
    for (int axis = 0; axis < 3; axis++)
        xyz[axis] = (float)v.at[axis];
}

static inline Vec3 vec3_add(Vec3 a, Vec3 b)
{
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}

static inline Vec3 vec3_sub(Vec3 a, Vec3 b)
{
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

static inline Vec3 vec3_scale(Vec3 v, double factor)
{
    return vec3(v.x * factor, v.y * factor, v.z * factor);
}

// a + factor·b
static inline Vec3 vec3_add_scaled(Vec3 a, Vec3 b, double factor)
{
    return vec3_add(a, vec3_scale(b, factor));
}

static inline double vec3_dot(Vec3 a, Vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vec3 vec3_cross(Vec3 a, Vec3 b)
{
    return vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

static inline double vec3_length(Vec3 v)
{
    return sqrt(vec3_dot(v, v));
}

// The zero vector stays zero.
static inline Vec3 vec3_normalize(Vec3 v)
{
    double length = vec3_length(v);
    return length > 0 ? vec3_scale(v, 1 / length) : v;
}

static inline Vec3 vec3_floor(Vec3 v)
{
    return vec3(floor(v.x), floor(v.y), floor(v.z));
}

static inline Vec3 vec3_min(Vec3 a, Vec3 b)
{
    return vec3(MIN(a.x, b.x), MIN(a.y, b.y), MIN(a.z, b.z));
}

static inline Vec3 vec3_max(Vec3 a, Vec3 b)
{
    return vec3(MAX(a.x, b.x), MAX(a.y, b.y), MAX(a.z, b.z));
}

static inline double vec3_largest(Vec3 v)
{
    return MAX(v.x, MAX(v.y, v.z));
}

static inline bool box_is_empty(Box box)
{
    return !(box.low.x <= box.high.x && box.low.y <= box.high.y && box.low.z <= box.high.z);
}

static inline Box box_join(Box a, Box b)
{
    return (Box){vec3_min(a.low, b.low), vec3_max(a.high, b.high)};
}

static inline Box box_include(Box box, Vec3 point)
{
    return box_join(box, (Box){point, point});
}

static inline Box box_overlap(Box a, Box b)
{
    return (Box){vec3_max(a.low, b.low), vec3_min(a.high, b.high)};
}

static inline Box box_grow(Box box, double margin)
{
    return (Box){vec3_sub(box.low, vec3_all(margin)), vec3_add(box.high, vec3_all(margin))};
}

static inline Box box_move(Box box, Vec3 offset)
{
    return (Box){vec3_add(box.low, offset), vec3_add(box.high, offset)};
}

static inline Vec3 box_size(Box box)
{
    return vec3_sub(box.high, box.low);
}

static inline Vec3 box_centre(Box box)
{
    return vec3_scale(vec3_add(box.low, box.high), 0.5);
}
