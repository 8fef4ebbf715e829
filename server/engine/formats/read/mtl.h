// An OBJ's parts, and their materials from its MTL files. Reentrant.
#pragma once

#include "formats/read/extras.h"

// An `o`, `g`, `usemtl` or `mtllib` statement.
typedef struct ObjMark {
    Slice line;
    size_t triangles; // How many come before it.
} ObjMark;

// For a mesh that has been read. What is missing or faulty in its side files does not spoil it.
MUST_USE bool mtl_add_parts(const ReaderInput *input, const ObjMark *marks, size_t count, Asset *asset, Error *err);
