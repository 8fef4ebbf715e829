// Ambient occlusion at the vertices of any mesh, open or closed. Reentrant; uses parallel_for().
#pragma once

#include "geometry/mesh.h"

// Adds attribute_occlusion, if there is room for it and more than a few vertices.
// `subject` is a box around the mesh, with its origin added; it sets the detail, which is
// about a fiftieth of its size. Give all frames of an animation the same one, so that they do not flicker.
MUST_USE bool mesh_occlude(Mesh *mesh, Box subject, Error *err);

// The most memory that it takes, besides a byte for each vertex.
#define OCCLUSION_WORKING_BYTES (16 * MIB)
