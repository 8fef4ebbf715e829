// glTF attributes stored as integers: UVs in any file, and positions and normals under KHR_mesh_quantization.
#pragma once

#include <assimp/scene.h>

#include "formats/import/gltf_document.h"

// Turns them into numbers, in the scene that Assimp read from `document`, a .gltf or .glb. False if memory runs out.
MUST_USE bool gltf_dequantize(const GltfDocument *document, const struct aiScene *scene);
