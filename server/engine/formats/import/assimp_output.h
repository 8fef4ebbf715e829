// What the Assimp decoder writes: an ImportedPart and that part's arrays, for each mesh in the scene.
#pragma once

#include "base/vec.h"

// Followed by its vertices, then for each face a uint32_t count and that many vertex numbers.
typedef struct ImportedPart {
    uint32_t vertex_count, face_count;
    uint32_t has_uvs, has_colors;
} ImportedPart;

// In the scene's space. What the part lacks is zero, but alpha is then 1.
typedef struct ImportedVertex {
    Vec3 position;
    float normal[3], uv[2], color[4];
    uint32_t unused;
} ImportedVertex;
