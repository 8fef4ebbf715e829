// Filling polygons, concave ones included, with triangles. Reentrant.
#pragma once

#include "formats/read/model.h"

enum { POLYGON_MOST_CONCAVE_CORNERS = 65536 };

// Of unit length; up, for a polygon with no area. `corners` index the xyz triples in `positions`.
Vec3 polygon_normal(const float *positions, const uint32_t *corners, size_t count);

// Gives the mesh its triangles: n − 2 for each face of n corners, in the faces' order and wound as they are.
MUST_USE bool polygons_fill(Model *model, Mesh *mesh, Error *err);
