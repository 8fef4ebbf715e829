// Assimp 5.2 drops a blend shape that has no normals, and Maya writes none.
#pragma once

#include "base/buffer.h"

// Copies an FBX file, and gives each such shape its offsets again as normals, which nothing reads. A file that has
// none, or is damaged, leaves *out empty. The caller frees it, after a failure too.
MUST_USE bool fbx_add_shape_normals(Bytes file, Buffer *out, Error *err);
