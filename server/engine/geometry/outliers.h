// Bounds that leave out outliers: specks that lie far from all the rest, across empty space. All reentrant.
#pragma once

#include "geometry/mesh.h"

typedef struct Spheres {
    size_t count;
    const float *centres; // 3 per sphere.
    const float *radii;   // Or NULL, for 1.
    double scale;         // Of the radii.
} Spheres;

// The part of `bounds`, which holds the spheres, that is needed for those that are not outliers.
Box spheres_inlier_bounds(Spheres spheres, Box bounds);

// The box around the triangles that are not outliers, with the mesh's `origin` added. Unused vertices do not count.
Box mesh_inlier_bounds(const Mesh *mesh);
