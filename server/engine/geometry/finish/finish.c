#include "geometry/finish/finish.h"

#include "geometry/finish/pieces.h"
#include "geometry/finish/smooth.h"

// A triangle's indices, and half a vertex's position and normal.
enum { LEAST_BYTES_PER_TRIANGLE = 24 };

bool mesh_finish(Mesh *mesh, const Finish *finish, const Cut *cut, Notes *notes, Error *err)
{
    if (!mesh->triangle_count)
        return true;
    if (finish_drops_pieces(finish) &&
        !mesh_drop_pieces(mesh, (size_t)MAX(finish->max_pieces, 0), finish->min_piece, cut, notes, err))
        return false;
    return !finish->smooth || SIMD(mesh_smooth)(mesh, (int)finish->smooth, cut, err);
}

size_t finish_extra_bytes(const Finish *finish, size_t mesh_bytes)
{
    size_t triangles = mesh_bytes / LEAST_BYTES_PER_TRIANGLE, most = 0;
    if (finish_drops_pieces(finish))
        most = mesh_bytes + triangles * PIECES_BYTES_PER_TRIANGLE;
    if (finish->smooth)
        most = MAX(most, triangles * SMOOTH_BYTES_PER_TRIANGLE);
    return most;
}
