// The parameters that a stored world fixes: its ground. Reentrant.
#pragma once

#include "kinds/kind.h"

// Those that are in force in a checked scene. NULL if memory runs out.
cJSON *terrain_world_ground(const Scene *scene);

// Sets the scene's `world_name`, `log` and `revision`, and its `ground` to what it was given with the world's put in.
// It refuses parameters that contradict the world. `revision` may be PARAM_UNSET.
MUST_USE bool terrain_world_open(Scene *scene, const char *name, int64_t revision, Error *err);
