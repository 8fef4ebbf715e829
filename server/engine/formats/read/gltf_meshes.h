// The primitives of a glTF scene, as one mesh. Reentrant.
#pragma once

#include "formats/read/extras.h"
#include "formats/read/gltf_nodes.h"

// Gives the asset its mesh, parts and shape keys; or particles, if there is no triangle. It has its materials already.
MUST_USE bool gltf_meshes(Gltf *gltf, const GltfScene *scene, Asset *asset, Extras *extras);
