// A prepared morph's frames, and its whole animation. All reentrant.
#pragma once

#include "kinds/morph_setup.h"

// For a vertex or a rigid morph. On failure *out is empty.
MUST_USE bool morph_pose_frame(const Scene *scene, MorphPhase phase, Mesh *out, Error *err);

// Gives such a frame's mesh what drawing its materials takes.
MUST_USE bool morph_prepare_drawing(const Scene *scene, Frame *frame, Error *err);

// For a field morph: fills in the part of *out, which is its mesh or its grid.
MUST_USE bool morph_field_frame(const Scene *scene, MorphPhase phase, FramePart part, Frame *out, Error *err);

// The kind's function of this name.
MUST_USE bool morph_animate(const Scene *scene, MeshAnimation *out, Error *err);

// The most morph targets that a step of a rigid morph's animation has.
size_t morph_most_targets(size_t steps);

// What each key mesh of a field morph's animation goes through.
Finish morph_key_finish(const Scene *scene);
