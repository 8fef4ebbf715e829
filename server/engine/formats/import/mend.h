// Rewriting a glTF file as one that means the same surface, where Assimp would refuse or misread the original.
#pragma once

#include <assimp/scene.h>

#include "formats/import/document.h"

// Fails for lack of memory, and may then leave the document half changed.
MUST_USE bool mend_document(Document *document);

// Adds its morph targets, by their weights, to each mesh that Assimp made of a mended document.
void mend_apply_weights(const struct aiScene *scene);
