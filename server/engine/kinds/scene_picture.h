// A scene's look and its pictures: the stage of scene.h that follows the surface.
#pragma once

#include "kinds/scene.h"

MUST_USE bool scene_check_look(Scene *scene, Error *err);

// Fills in the look from the common parameters: before the kind prepares, and once the camera is placed. In between, a
// kind that has a floor of its own may set `floor_normal` and `floor_level`.
void scene_begin_look(Scene *scene);
void scene_settle_look(Scene *scene);

// The FrameParts that a picture is drawn from.
unsigned scene_picture_parts(const Scene *scene);

// The memory that drawing takes, besides those parts and what the kind itself counts.
size_t scene_picture_bytes(const Scene *scene, const FrameRequest *request, size_t mesh_bytes);

// Adds the picture to a frame that has those parts.
MUST_USE bool scene_picture(const Scene *scene, FrameRequest request, Frame *out, Stats *stats, Error *err);
