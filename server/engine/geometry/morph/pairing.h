// Telling two poses of one model from two models that merely have as many points.
#pragma once

#include "geometry/mesh.h"

// Whether point i of one mesh is point i of the other.
typedef enum PointOrder {
    ORDER_DIFFERS,
    ORDER_MOSTLY_SAME, // The counts match, most edges agree, and those edges mostly bound the same polygons.
    ORDER_SAME,        // All edges agree, but for the diagonals of quads.
} PointOrder;

// The order of faces and their winding do not matter. Reentrant; uses parallel_for().
MUST_USE bool meshes_compare_order(const Mesh *first, const Mesh *second, PointOrder *out, Error *err);
