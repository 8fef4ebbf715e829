// glTF attributes stored as integers: UVs in any file, and positions and normals under KHR_mesh_quantization.
#pragma once

#include <assimp/scene.h>

#include "base/buffer.h"

// Turns them into numbers, in the scene that Assimp read from `file`, a .gltf or .glb. False if memory runs out.
MUST_USE bool quantized_decode(Bytes file, const struct aiScene *scene);
