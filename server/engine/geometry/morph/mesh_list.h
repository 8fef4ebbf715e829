// The meshes of a morph, which are fetched one at a time so that a long list need not fit in memory.
#pragma once

#include "geometry/mesh.h"

typedef struct MeshList {
    size_t count; // At least 2.
    // The caller frees *out with mesh_free(), and must not write to its arrays. On failure it is empty.
    bool (*get)(const void *context, size_t index, Mesh *out, Error *err);
    const void *context;
} MeshList;
