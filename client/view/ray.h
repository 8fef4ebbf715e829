// Rays against boxes and triangles, in doubles. All reentrant.
#pragma once

#include "geometry/mesh.h"

typedef struct Ray {
    Vec3 from, direction; // The direction has unit length.
} Ray;

// Starts as {.distance = the farthest to look}.
typedef struct Hit {
    bool found;
    bool from_inside; // It is the back of a triangle, so the ray starts in the solid.
    double distance;
} Hit;

bool ray_meets_box(Ray ray, Box box, double reach);

// Updates *hit if the ray meets the mesh, origin included, nearer than that. No ray slips between two triangles.
void ray_hit_mesh(Ray ray, const Mesh *mesh, Hit *hit);
