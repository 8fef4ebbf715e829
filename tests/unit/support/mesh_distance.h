// The distance between two surfaces, from points all over each to the nearest triangle of the other.
#pragma once

#include "geometry/mesh.h"

typedef struct MeshDistance {
    double rms, greatest; // The mean is by area, over both surfaces.
} MeshDistance;

// Samples each triangle's corners, edges and inside, at most `spacing` apart. The meshes have the same origin.
MeshDistance mesh_distance(const Mesh *a, const Mesh *b, double spacing);
