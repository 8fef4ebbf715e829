// Terrain as an endless world of chunks. Reentrant.
#pragma once

#include "geometry/field/field_mesh.h"
#include "kinds/kind.h"

extern const World terrain_chunks;

// Where edits can change the chunks that lie in a box and have at most this level.
Box terrain_chunk_reach(const Scene *scene, Box box, int level);

// Adds the sky's occlusion to the mesh of a chunk or of a window, if the scene's lighting has any.
MUST_USE bool terrain_add_occlusion(const Scene *scene, const Region *region, uint32_t seams, bool has_caps, Mesh *mesh,
                                    Error *err);
