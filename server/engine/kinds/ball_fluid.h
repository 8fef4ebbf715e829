// The `surface` parameter: whether a scene's particles are a fluid, and the balls that they then become.
#pragma once

#include "kinds/ball_source.h"

// Settles `surface` where the other parameters do. It comes before any automatic parameter is filled in.
void ball_fluid_check(Scene *scene);

// Settles it by the particles otherwise and, for a fluid, `spacing` and `radius`. It may also settle a radius for
// balls.
MUST_USE bool ball_fluid_prepare(Scene *scene, const HeldBalls *typical, Error *err);

// If the surface is a fluid's, replaces the held particles, and their colours and arrays, with those of its balls.
MUST_USE bool ball_fluid_apply(const Scene *scene, HeldBalls *held, Error *err);

// The memory that those two take. Until the surface is settled, it is that of settling it.
size_t ball_fluid_bytes(const Scene *scene);
