// The resting weights of an FBX file's blend shapes, which Assimp does not pass on. Reentrant.
#pragma once

#include "formats/read/slice.h"

typedef struct FbxShape {
    Slice name, channel, geometry, model; // The shape's name and its owners', which lie in the file.
    double weight;
} FbxShape;

// Takes FBX 7, binary or text, as far as it makes sense. The caller frees *out, after a failure too.
MUST_USE bool fbx_shapes(Slice file, FbxShape **out, size_t *count, Error *err);
