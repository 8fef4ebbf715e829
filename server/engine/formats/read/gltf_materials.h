// A glTF's materials, textures and images. Reentrant.
#pragma once

#include "formats/read/extras.h"
#include "formats/read/gltf_document.h"

// The materials keep their numbers. A fault in an image does not spoil the surface, so it only adds a note.
MUST_USE bool gltf_materials(Gltf *gltf, Extras *extras);

// A primitive's material, as in MeshPart.
uint32_t gltf_material_of(const Gltf *gltf, const cJSON *primitive);

// Where a primitive's textures are looked up. The base colour's TEXCOORD, after the rows of its KHR_texture_transform,
// becomes attribute_uv. Textures that are looked up anywhere else get `second_set`, as it is, in attribute_second_uv.
typedef struct UvMapping {
    double set, rows[2][3];
    double second_set; // Or -1.
} UvMapping;

// Whatever is absent or faulty leaves TEXCOORD_0 as it is.
UvMapping gltf_uv_mapping(const Gltf *gltf, const cJSON *primitive);

bool uv_mappings_equal(const UvMapping *a, const UvMapping *b);
