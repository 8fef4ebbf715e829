// What the terrain kind offers to those who draw and store worlds. Reentrant.
#pragma once

#include "kinds/kind.h"

extern const Kind terrain_kind;

// Where edits can change the chunks that lie in a box and have at most this level.
Box terrain_chunk_reach(const Scene *scene, Box box, int level);

// All that fixes the shape and colours of a scene's terrain before edits, as a JSON object that depends on no preset,
// window or default. Its `edits` go into `first`, an empty buffer, as the change for edit_log_create(). The scene need
// not be prepared; one that itself names a world is refused. The caller frees the buffer, even on failure.
MUST_USE cJSON *terrain_ground(const Scene *scene, Buffer *first, Error *err);
