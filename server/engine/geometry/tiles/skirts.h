// Closes the four sides of a terrain tile, so that no gap shows beside a neighbour at any level of detail. Reentrant.
//
// A strip that hangs from the border fails at caves and overhangs, where two levels can differ even in topology. So a
// skirt here is the solid's whole cross-section with the side. Each tile is then a solid, and however solids are put
// together, a ray from the air meets a front face first.
#pragma once

#include "geometry/mesh.h"

// The mesh must be manifold, with one part, and open only where it meets the box from zero to `size`. Skirts use the
// border's own vertices, so they are lit and coloured as the ground beside them, and cost a triangle for each edge.
MUST_USE bool mesh_add_skirts(Mesh *mesh, Vec3 size, Error *err);
