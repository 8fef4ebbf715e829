// The `color_by` parameter: balls that are coloured by a particle array, and the legend that says how.
#pragma once

#include "kinds/ball_source.h"

// For each particle: its values, and its colour.
enum { COLOR_BY_BYTES = 20 };

MUST_USE bool ball_colors_check(Scene *scene, Error *err);

// Settles `color_range`, for the whole animation, and gives the scene's look its legend.
MUST_USE bool ball_colors_prepare(Scene *scene, const HeldBalls *typical, Error *err);

// Colours held balls that are still the frame's particles.
MUST_USE bool ball_colors_apply(const Scene *scene, HeldBalls *held, Error *err);
