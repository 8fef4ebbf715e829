// Surface nets: a label map in, a closed and smooth body for each label out.
#pragma once

#include "geometry/label_map.h"
#include "geometry/mesh.h"

// One label to mesh.
typedef struct Label {
    double value; // Not 0, which is the background.
    size_t layer;
    char name[256];
    Color color;
} Label;

// Each label that has voxels becomes a part of the mesh, in order, with vertices of its own in its colour. A part is
// closed and manifold, also at the grid's sides, and two labels of one layer have the very same triangles where they
// meet. Other values count as background. `labels` is sorted by layer and then by value, and all layers have the layout
// of the first. The caller frees *out with mesh_free(); on failure it is empty.
// Reentrant; uses parallel_for(); the output does not depend on the thread count.
MUST_USE bool surface_nets_mesh(const Grid *layers, const Label *labels, size_t label_count, Mesh *out, Error *err);

// The most memory that making a mesh with this many vertices takes.
size_t surface_nets_peak_bytes(double vertex_count);
