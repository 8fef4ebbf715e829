// glTF attributes stored as integers: UVs in any file, and positions and normals under KHR_mesh_quantization.
#pragma once

#include <assimp/scene.h>

#include "formats/import/document.h"

// Turns them into numbers, in the scene that Assimp read from `document`, a .gltf or .glb. False if memory runs out.
MUST_USE bool quantized_decode(const Document *document, const struct aiScene *scene);
