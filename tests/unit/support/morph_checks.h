// What the tests of morphs share.
#pragma once

#include "geometry/morph/mesh_list.h"

static inline bool share_listed_mesh(const void *meshes, size_t index, Mesh *out, Error *err)
{
    (void)err;
    *out = mesh_share(&((const Mesh *)meshes)[index]);
    return true;
}

static inline MeshList mesh_list_of(const Mesh *meshes, size_t count)
{
    return (MeshList){count, share_listed_mesh, meshes};
}
