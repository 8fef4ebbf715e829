// The `attributes` parameter: particle arrays that are carried to a mesh's vertices.
#pragma once

#include "kinds/ball_source.h"

extern const char ball_attributes_schema[];

// Reads the names.
MUST_USE bool ball_attributes_check(Scene *scene, Error *err);

// Finds how many components each has.
MUST_USE bool ball_attributes_prepare(Scene *scene, const HeldBalls *typical, Error *err);

// Fills in the `arrays` of held balls that are still the frame's particles.
MUST_USE bool ball_attributes_read(const Scene *scene, HeldBalls *held, Error *err);

// What they take for one particle or vertex, at most.
size_t ball_attributes_stride(const Scene *scene);
