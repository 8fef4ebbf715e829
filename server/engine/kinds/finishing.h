// The parameters of the finishing stage, which every kind takes: `finish_params`, and what is said where they do not
// apply.
#pragma once

#include "kinds/scene.h"

// scene_note_unused() for them all.
void finishing_note_unused(Scene *scene, const char *reason);

// Fails with "NAME REASON" if the user overrides any.
MUST_USE bool finishing_refuse(const Scene *scene, const char *reason, Error *err);
