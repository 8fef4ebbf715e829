// A Look as the numbers that the shaders take. Reentrant.
#pragma once

#include "render/uniforms.h"
#include "render/view.h"

// Landscape patterns repeat after these many cells across and up, so shaders need a position only modulo them.
#define LOOK_PERIOD 4096.0
#define LOOK_VERTICAL_PERIOD 40960.0

extern const char *const lighting_names[];

// Fills in those that the look alone decides, and returns their rows.
const UniformRow *look_uniforms(const Look *look, Uniforms *out);

// The unit vector toward a landscape's sun.
Vec3 look_sun(const Look *look);

// The unit vector with this compass bearing and elevation, in degrees. With y up, north is -z; with z up, it is +y.
Vec3 look_direction(double azimuth, double elevation, Vec3 up);

// The `haze_distance` for a landscape's window. The air clears with the eye's height above the land, whatever part of
// that the window shows. It clears further only where it would hide a large or distant window.
double look_window_haze(const Look *look, Vec3 eye);

// The user's background, premultiplied; each part is from 0 to 1.
Float4 look_background(const Look *look);
