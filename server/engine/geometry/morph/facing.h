// Turning a model to face the way that another does.
#pragma once

#include "geometry/morph/transform.h"

// Of the 24 ways to turn a cube onto itself, finds the one that makes the second mesh most like the first, each as
// its transform places it. Adds that turn to the second transform, about the centre of *box, which is the box around
// the second mesh and turns with it. A mesh stays upright, or as it is, unless another way is clearly better.
// Reentrant; uses parallel_for().
MUST_USE bool facing_match(const Mesh *const meshes[2], Transform transforms[2], Box *box, Error *err);
