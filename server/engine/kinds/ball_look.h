// What metaballs are made of, and what they stand on.
#pragma once

#include "kinds/scene.h"

// The choices of `material`, by Substance, and then NULL.
extern const char *const substance_names[];

// Sets the scene's material and its usual colour.
void ball_look_prepare(Scene *scene);

// Gives the emitter its floor. Other balls get one if the user asks, `rise` above the bottom of the scene's bounds.
void ball_look_place_floor(Scene *scene, double rise);
