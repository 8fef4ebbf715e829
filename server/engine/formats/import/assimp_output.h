// What the Assimp decoder writes: an ImportedScene, with its embedded images and its materials; then an ImportedPart
// and that part's arrays, for each mesh in the scene. Texts need not end in a NUL.
#pragma once

#include "base/vec.h"

// Followed by each image, as a uint32_t size and the bytes of its file, and then by the materials.
typedef struct ImportedScene {
    uint32_t image_count, material_count;
} ImportedScene;

typedef struct ImportedMap {
    char path[1024];   // Empty for none.
    uint32_t embedded; // The image's number, from 1; or 0 for a side file.
    uint32_t clamps;
} ImportedMap;

enum { IMPORTED_MAPS = 3 };

typedef struct ImportedMaterial {
    char name[256];
    float diffuse[3], emission[3], opacity;
    float roughness;                 // Negative if the file gives none.
    ImportedMap maps[IMPORTED_MAPS]; // Diffuse, emission and normals.
} ImportedMaterial;

// Followed by its shapes, its vertices, then for each face a uint32_t count and that many vertex numbers.
typedef struct ImportedPart {
    uint32_t vertex_count, face_count, shape_count;
    uint32_t has_uvs, has_colors;
    uint32_t material;  // From 1, or 0 for none.
    uint32_t continues; // Its node is that of the part before.
    char name[256];
} ImportedPart;

// Followed by its offsets.
typedef struct ImportedShape {
    char name[128];
    float weight; // The vertices include this much of it.
    uint32_t offset_count;
} ImportedShape;

typedef struct ImportedOffset {
    uint32_t vertex;
    float offset[3];
} ImportedOffset;

// In the scene's space. What the part lacks is zero, but alpha is then 1.
typedef struct ImportedVertex {
    Vec3 position;
    float normal[3], uv[2], color[4];
    uint32_t unused;
} ImportedVertex;
