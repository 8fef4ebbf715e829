// What a morph's default camera frames.
#pragma once

#include "kinds/scene.h"

// The kind's function of this name.
MUST_USE bool morph_aim(Scene *scene, Error *err);
