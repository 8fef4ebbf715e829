// KHR_draco_mesh_compression, by way of the sandboxed child. Reentrant.
#pragma once

#include "formats/read/gltf_document.h"

#define GLTF_DRACO "KHR_draco_mesh_compression"

// Decodes every compressed primitive, in one run of the child. With none, it starts no child.
MUST_USE bool gltf_draco_decode(Gltf *gltf);

// Puts a compressed primitive's values in place of those of the accessor for its attribute `name`, or for its indices
// if that is NULL. An attribute that is not compressed is left alone.
MUST_USE bool gltf_draco_replace(const Gltf *gltf, const cJSON *primitive, const char *name, GltfArray *accessor);

// Takes one array of the child's output. False if there is none, or it makes no sense.
MUST_USE bool draco_take_array(Slice *rest, uint32_t *id, GltfArray *out);
