// Decoding a model's base colour textures, in the sandbox. Reentrant.
#pragma once

#include "base/notes.h"
#include "geometry/textures.h"

// The most that the result takes, without its mipmaps. Textures are made smaller to fit.
#define TEXTURE_ARRAY_BYTES (32 * MIB)

// Sets the mesh's `textures`, if its materials have any. One that cannot be decoded is white, and gets a note. Uses
// parallel_for().
MUST_USE bool mesh_decode_textures(Mesh *mesh, Notes *notes, Error *err);
