// A Look as the numbers that the shaders take. Reentrant.
#pragma once

#include "render/view.h"

// Landscape patterns repeat after these many cells across and up, so shaders need a position only modulo them.
#define LOOK_PERIOD 4096.0
#define LOOK_VERTICAL_PERIOD 40960.0

extern const char *const lighting_names[];

enum { MOST_UNIFORMS = 24 };

typedef struct Uniform {
    const char *name; // NULL after the last.
    int count;
    float values[4];
    bool in_palette; // It depends only on the style and the user's colour.
} Uniform;

typedef struct LookUniforms {
    Uniform at[MOST_UNIFORMS];
} LookUniforms;

LookUniforms look_uniforms(const Look *look);

// The values of one that is among them.
const float *look_uniform(const LookUniforms *uniforms, const char *name);

// The unit vector toward a landscape's sun.
Vec3 look_sun(Style style);

// The unit vector with this compass bearing and elevation, in degrees. With y up, north is -z; with z up, it is +y.
Vec3 look_direction(double azimuth, double elevation, Vec3 up);

// The user's background as red, green and blue times alpha, then alpha; each from 0 to 1.
void look_background(const Look *look, float *rgba);
