// Models that Assimp reads, in the sandboxed child. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/slice.h"

// `extension` is "fbx", "dae", or "gltf" for glTF 1.0. The caller frees the model, after a failure too.
MUST_USE bool imported_read(const char *extension, Slice file, Model *out, Error *err);
