// Fewer triangles for the same shape. Reentrant; uses parallel_for().
#pragma once

#include "base/notes.h"
#include "geometry/finish/cut.h"
#include "geometry/mesh.h"

typedef struct SimplifyLimits {
    uint32_t max_triangles; // Stop at this count, or one under. 0 goes as far as `max_error` allows.
    double max_error;       // The furthest that either surface may lie from the other. 0 for no limit.
    const Cut *cut;         // If given, each cap keeps its own vertices, and so its flat shading.
} SimplifyLimits;

// The memory that mesh_simplify() takes, the result included: for each triangle of its input, and for each thread.
enum { SIMPLIFY_BYTES_PER_TRIANGLE = 88, SIMPLIFY_BYTES_PER_THREAD = 3 << 20 };

// Keeps the topology, the parts, the attributes and the edges between materials or colours. Vertices on a border or a
// seam, and those that are not manifold, stay exactly as they are, and no new edge joins two of them. A count that
// cannot be reached gives the nearest mesh that keeps the shape, and a note.
//
// *out may share the input's arrays. (*sources)[v] is the input's vertex that has become v. `sources` and `notes` may
// be NULL. On failure *out and *sources are empty.
MUST_USE bool mesh_simplify(const Mesh *mesh, SimplifyLimits limits, Mesh *out, uint32_t **sources, Notes *notes,
                            Error *err);
