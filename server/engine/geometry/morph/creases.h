// Which corners of a model share a normal, so that its hard edges stay hard however it is posed.
#pragma once

#include "geometry/mesh.h"

// Folds each point's position in one pose into its key. Keys start as 0, and after all the poses they are equal for
// points that coincide in every one.
MUST_USE bool creases_hash_points(const Mesh *pose, uint64_t *point_keys, Error *err);

// Hard edges are those of the first pose: where its file's normals differ or, if it has none, where its faces meet
// at a sharp angle. Copies of a point, and points that coincide in every pose, are smoothed as one, so a UV seam
// is no crease.
//
// *topology gets the first pose's triangles, parts, attributes and any normals, with further split vertices where hard
// edges or materials need them, and no positions. Vertices with equal (*groups)[vertex] share a normal; a group's
// number is below the vertex count. On failure both are empty. Reentrant.
MUST_USE bool creases_find(const Mesh *first_pose, const uint64_t *point_keys, Mesh *topology, uint32_t **groups,
                           Error *err);
