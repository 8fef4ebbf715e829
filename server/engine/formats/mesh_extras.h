// What a model's file holds besides its surface: materials, their images, and shape keys. Reentrant.
#pragma once

#include "base/buffer.h"

#define EXTRAS_NONE UINT32_MAX

typedef struct SurfaceMaterial {
    float base_color[4];       // Linear, with alpha.
    uint32_t base_color_image; // Or EXTRAS_NONE.
} SurfaceMaterial;

typedef struct ShapeOffset {
    uint32_t point;
    float offset[3]; // At weight 1, in the scene's space.
} ShapeOffset;

enum { SHAPE_NAME_BYTES = 128 };

// The morph targets of one name, in all the scene's meshes.
typedef struct ShapeKey {
    char name[SHAPE_NAME_BYTES];
    float weight; // The mesh's positions include this much of it. Where nodes differ, it is the first one's.
    size_t offset_count;
    ShapeOffset *offsets; // Of the points that move.
} ShapeKey;

// Starts as {0}.
typedef struct MeshExtras {
    size_t material_count, image_count, shape_key_count;
    SurfaceMaterial *materials;
    uint32_t *part_materials; // For each of the mesh's parts, its material or EXTRAS_NONE.
    Buffer *images;           // Each one's file, undecoded. Empty if the upload lacks it.
    ShapeKey *shape_keys;
} MeshExtras;

size_t mesh_extras_bytes(const MeshExtras *extras);
void mesh_extras_free(MeshExtras *extras);
