// What metaballs are made of, and what they stand on.
#pragma once

#include "kinds/scene.h"

// The choices of `material`, by Substance, and then NULL.
extern const char *const substance_names[];

// Sets the scene's material and its usual colour, and gives the emitter its floor.
void ball_look_prepare(Scene *scene);
