// A prepared morph's frames, and its whole animation. All reentrant.
#pragma once

#include "kinds/morph_setup.h"

// For a vertex or a rigid morph. On failure *out is empty.
MUST_USE bool morph_pose_frame(const Scene *scene, MorphPhase phase, Mesh *out, Error *err);

// For a field morph: fills in the part of *out, which is its mesh or its grid.
MUST_USE bool morph_field_frame(const Scene *scene, MorphPhase phase, FramePart part, Frame *out, Error *err);

// The kind's function of this name.
MUST_USE bool morph_animate(const Scene *scene, MeshAnimation *out, Error *err);

// The most morph targets that a step of a rigid morph's animation has.
size_t morph_most_targets(size_t steps);
