// What the terrain kind offers to those who store worlds. Reentrant.
#pragma once

#include "kinds/kind.h"

extern const Kind terrain_kind;

// All that fixes the shape and colours of a scene's terrain before edits, as a JSON object that depends on no preset,
// window or default. Its `edits` go into `first`, an empty buffer, as the change for edit_log_create(). The scene need
// not be prepared; one that itself names a world is refused. The caller frees the buffer, even on failure.
MUST_USE cJSON *terrain_ground(const Scene *scene, Buffer *first, Error *err);
