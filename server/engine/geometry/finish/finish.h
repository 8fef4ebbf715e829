// The finishing stage: small pieces are dropped, then the mesh is smoothed, then it is simplified.
#pragma once

#include "base/notes.h"
#include "geometry/finish/cut.h"
#include "geometry/mesh.h"

// The parameters of these names. Each does nothing unless it is above 0.
typedef struct Finish {
    int64_t max_pieces;
    double min_piece;
    int64_t smooth;
    int64_t max_triangles;
    double max_error;
} Finish;

static inline bool finish_drops_pieces(const Finish *finish)
{
    return finish->max_pieces > 0 || finish->min_piece > 0;
}

static inline bool finish_simplifies(const Finish *finish)
{
    return finish->max_triangles > 0 || finish->max_error > 0;
}

static inline bool finish_is_wanted(const Finish *finish)
{
    return finish_drops_pieces(finish) || finish->smooth > 0 || finish_simplifies(finish);
}

// Replaces a mesher's mesh, which may share its arrays. The caller frees it, after a failure too.
// Reentrant; uses parallel_for(); the output depends neither on the thread count nor on the instruction set.
MUST_USE bool mesh_finish(Mesh *mesh, const Finish *finish, const Cut *cut, Notes *notes, Error *err);

// For a mesh of `mesh_bytes`: the most memory that finishing takes besides.
size_t finish_extra_bytes(const Finish *finish, size_t mesh_bytes, bool has_parts);
