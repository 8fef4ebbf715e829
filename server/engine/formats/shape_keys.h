// A model's own morph targets, which FBX calls blend shapes. Reentrant.
#pragma once

#include "geometry/mesh.h"

enum { MOST_SHAPE_KEYS = 4096, SHAPE_NAME_BYTES = 128 };

typedef struct ShapeOffset {
    uint32_t point;
    float offset[3]; // At weight 1, in the scene's space.
    float weight;    // The point's position includes this much of it. A key's nodes may differ in that.
} ShapeOffset;

// The morph targets of one name, in all the scene's meshes.
typedef struct ShapeKey {
    char name[SHAPE_NAME_BYTES];
    size_t offset_count;
    ShapeOffset *offsets; // Of the points that move.
} ShapeKey;

// Starts as {0}.
typedef struct ShapeKeys {
    size_t count;
    ShapeKey *items;
} ShapeKeys;

size_t shape_keys_bytes(const ShapeKeys *keys);
void shape_keys_free(ShapeKeys *keys);

// Gives the mesh positions of its own, for these weights, one for each key, in place of those that it came with.
// NaN leaves a key as it is.
MUST_USE bool shape_keys_apply(const ShapeKeys *keys, const float *weights, Mesh *mesh, Error *err);
