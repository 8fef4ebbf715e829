// Rays against boxes and triangles, in doubles. All reentrant.
#pragma once

#include "geometry/mesh.h"

typedef struct PickRay {
    Vec3 from, direction; // The direction has unit length.
} PickRay;

// Starts as {.distance = the farthest to look}.
typedef struct RayHit {
    bool found;
    bool from_inside; // It is the back of a triangle, so the ray starts in the solid.
    double distance;
} RayHit;

bool ray_meets_box(PickRay ray, Box box, double reach);

// Updates *hit if the ray meets the mesh, origin included, nearer than that. No ray slips between two triangles.
void ray_hit_mesh(PickRay ray, const Mesh *mesh, RayHit *hit);
