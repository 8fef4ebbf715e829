// An OBJ's parts, and their materials from its MTL files. Reentrant.
#pragma once

#include "formats/read/extras.h"
#include "formats/read/model.h"

// An `o`, `g`, `usemtl` or `mtllib` statement.
typedef struct ObjMark {
    Slice line;
    size_t triangles; // How many come before it.
} ObjMark;

// model_to_asset() for a model with faces, which adds the parts. What is missing or faulty in its side files does not
// spoil it.
MUST_USE bool mtl_model_to_asset(const ReaderInput *input, const ObjMark *marks, size_t count, Model *model,
                                 Asset *asset, Error *err);
