// A glTF's base colours and images. Reentrant.
#pragma once

#include "formats/mesh_extras.h"
#include "formats/read/gltf_document.h"

// A fault in these does not spoil the surface, so it only adds a note.
MUST_USE bool gltf_materials(Gltf *gltf, MeshExtras *out, Notes *notes);
