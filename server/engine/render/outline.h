// A stand-in for a surface while a camera is fitted to it, as few surfaces fill the corners of their box. Reentrant.
#pragma once

#include "geometry/mesh.h"

// Balls whose convex hull is about that of the surface. Those with centres outside `bounds` do not count.
// With no balls, it is its box.
typedef struct Outline {
    Box bounds;
    size_t count;
    float *centres; // 3 per ball, relative to `origin`.
    Vec3 origin;
    const float *radii; // Or NULL, for 1.
    double scale;       // Of the radii.
} Outline;

// Shrinks `bounds` to leave out the balls that are outliers, as geometry/outliers.h defines them.
void outline_drop_outliers(Outline *outline);

// The greatest dot product of `direction` with a point of the box.
double box_support(Box box, Vec3 direction);

// The greatest dot product of `direction` with a point of the outline, measured from `from`.
double outline_support(const Outline *outline, Vec3 from, Vec3 direction);

// Makes room for the outline of what meshes have within `bounds`. The caller frees out->centres.
MUST_USE bool outline_begin(Box bounds, Outline *out, Error *err);

// Takes in the mesh's outermost vertices: a few thousand in all, however many meshes are added.
void outline_add(Outline *outline, const Mesh *mesh);
