// Buffer views that EXT_meshopt_compression holds, decoded in the sandbox. Reentrant.
#pragma once

#include "formats/read/gltf_document.h"

#define GLTF_MESHOPT "EXT_meshopt_compression"

// Decodes them all in one run of the child. From then on, gltf_view() gives their contents.
MUST_USE bool gltf_meshopt_decode(Gltf *gltf);
