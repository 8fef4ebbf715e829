// A glTF's base colours and images. Reentrant.
#pragma once

#include "formats/mesh_extras.h"
#include "formats/read/gltf_document.h"

// A fault in these does not spoil the surface, so it only adds a note.
MUST_USE bool gltf_materials(Gltf *gltf, MeshExtras *out, Notes *notes);

// The number of a primitive's material, or EXTRAS_NONE.
uint32_t gltf_material_of(const Gltf *gltf, const cJSON *primitive);

// Where a primitive's base colour texture is looked up: which TEXCOORD, and the rows of its KHR_texture_transform.
typedef struct UvMapping {
    double set, rows[2][3];
} UvMapping;

// Whatever is absent or faulty leaves TEXCOORD_0 as it is.
UvMapping gltf_uv_mapping(const Gltf *gltf, const cJSON *primitive);
