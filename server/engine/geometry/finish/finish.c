#include "geometry/finish/finish.h"

#include "base/compute.h"
#include "geometry/finish/pieces.h"
#include "geometry/finish/smooth.h"
#include "geometry/finish/walls.h"

// A triangle's indices, and half a vertex's position and normal.
enum { LEAST_BYTES_PER_TRIANGLE = 24 };

static bool simplify(Mesh *mesh, const Finish *finish, const Cut *cut, Notes *notes, Error *err)
{
    SimplifyLimits limits = {(uint32_t)MAX(finish->max_triangles, 0), finish->max_error > 0 ? finish->max_error : 0,
                             cut};
    Mesh simplified;
    bool ok = mesh->part_count > 1 ? mesh_simplify_bodies(mesh, limits, &simplified, notes, err)
                                   : mesh_simplify(mesh, limits, &simplified, NULL, notes, err);
    mesh_free(mesh);
    *mesh = simplified;
    return ok;
}

bool mesh_finish(Mesh *mesh, const Finish *finish, const Cut *cut, Notes *notes, Error *err)
{
    if (!mesh->triangle_count)
        return true;
    if (finish_drops_pieces(finish) &&
        !mesh_drop_pieces(mesh, (size_t)MAX(finish->max_pieces, 0), finish->min_piece, cut, notes, err))
        return false;
    if (finish->smooth && !SIMD(mesh_smooth)(mesh, (int)finish->smooth, cut, err))
        return false;
    return !finish_simplifies(finish) || simplify(mesh, finish, cut, notes, err);
}

size_t finish_extra_bytes(const Finish *finish, size_t mesh_bytes, bool has_parts)
{
    size_t triangles = mesh_bytes / LEAST_BYTES_PER_TRIANGLE, most = 0;
    if (finish_drops_pieces(finish))
        most = mesh_bytes + triangles * PIECES_BYTES_PER_TRIANGLE;
    if (finish->smooth)
        most = MAX(most, triangles * SMOOTH_BYTES_PER_TRIANGLE);
    if (finish_simplifies(finish))
        most = MAX(most, triangles * (SIMPLIFY_BYTES_PER_TRIANGLE + (has_parts ? WALLS_BYTES_PER_TRIANGLE : 0)) +
                             (size_t)compute_threads() * SIMPLIFY_BYTES_PER_THREAD);
    return most;
}
