// Metaballs the slow and obvious way, in double precision, and scenes to try them on.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// The benchmark fountain: about 11 wide and 7 high, standing on the origin. The caller frees it with scatter_free().
Balls scatter_fountain(size_t count, uint64_t seed);

// Centres spread evenly through a cube of this half side, with reach 2 and falloff 3.
Balls scatter_cube(size_t count, double half_side, double radius, uint64_t seed);

// Each gives the balls a further array, of random values.
void scatter_radii(Balls *balls, double smallest, double largest);
void scatter_strengths(Balls *balls, double negative_share);
void scatter_colors(Balls *balls);

void scatter_free(Balls *balls);

// `point` has the particles' origin added.
double oracle_field(const Balls *balls, Vec3 point);

// The unit vector in which the field falls.
Vec3 oracle_normal(const Balls *balls, Vec3 point);

// The ray through a pixel's centre.
void oracle_camera_ray(const View *view, int x, int y, Vec3 *origin, Vec3 *direction);

// The distance at which a ray first crosses the surface, to a double's precision; or 0.
double oracle_trace(const Balls *balls, Vec3 origin, Vec3 direction);

// The depth at which each pixel's central ray first crosses the surface, or 0. The caller frees it with mem_free().
double *oracle_depths(const Balls *balls, const View *view);
