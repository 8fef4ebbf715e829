// Rewriting a glTF file as one that means the same surface, where Assimp would refuse or misread the original.
#pragma once

#include <assimp/scene.h>

#include "formats/import/gltf_document.h"

// Fails for lack of memory, and may then leave the document half changed.
MUST_USE bool gltf_rewrite(GltfDocument *document);

// Adds its morph targets, by their weights, to each mesh that Assimp made of a rewritten document.
void gltf_apply_morph_weights(const struct aiScene *scene);
