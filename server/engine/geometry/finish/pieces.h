// A mesh's connected pieces, and its measurements. Triangles are connected if they share a point.
// Reentrant; uses parallel_for(); the results do not depend on the thread count.
#pragma once

#include "base/notes.h"
#include "geometry/finish/cut.h"
#include "geometry/mesh.h"

enum { PIECES_BYTES_PER_TRIANGLE = 8 }; // Besides the mesh and what is kept of it.

// For each vertex, the number of its piece, counted in the order of their first vertices. The caller frees the result.
MUST_USE uint32_t *mesh_number_pieces(const Mesh *mesh, size_t *count, Error *err);

// Keeps the `most` pieces with the largest areas, or all for 0, and drops those that have under `least_share` of the
// largest's. That spares a piece which continues beyond the cut, since its whole area is not known.
MUST_USE bool mesh_drop_pieces(Mesh *mesh, size_t most, double least_share, const Cut *cut, Notes *notes, Error *err);

typedef struct Measurements {
    size_t pieces;
    double area;
    double volume; // Means nothing unless the mesh is closed.
    bool closed;   // It has triangles, and each edge is run along as often one way as the other.
} Measurements;

MUST_USE bool mesh_measure(const Mesh *mesh, Measurements *out, Error *err);
