// What an FBX file says and Assimp leaves undone.
#pragma once

#include <assimp/scene.h>

#include "base/buffer.h"
#include "formats/affine.h"

// From the file's axes and unit to y up, z to the front, and metres. It takes the place of the root node's transform,
// which is the identity in Assimp 5.2, and in later versions the same turn but to centimetres.
Affine fbx_root_transform(const struct aiScene *scene);

// Moves each mesh's vertices by its blend shapes, at their resting weights, and leaves each target with its
// name, that weight, and offsets in place of positions. Fails for lack of memory.
MUST_USE bool fbx_apply_shapes(Bytes file, const struct aiScene *scene);
