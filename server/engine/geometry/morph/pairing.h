// Telling two poses of one model from two models that merely have as many points.
#pragma once

#include "geometry/mesh.h"

// Whether point i of one mesh is point i of the other: the counts match, most edges agree, and those edges bound
// the same polygons. The order of faces, their winding and the way polygons were cut into triangles do not matter.
// Reentrant; uses parallel_for().
MUST_USE bool meshes_pair_up(const Mesh *first, const Mesh *second, bool *pair_up, Error *err);
