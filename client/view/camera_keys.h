// The viewer's camera paths: following the scene's, and recording one.
#pragma once

#include "client/view/viewer.h"

// Hands the camera to the scene's `camera_path` and `orbit`, starting from `camera`, if there are any.
void follow_scene(Viewer *viewer, Camera camera);

// Moves the camera along, until the user moves it.
void follow_motion(Viewer *viewer);

void keys_add(Viewer *viewer);
void keys_remove_last(Viewer *viewer);

// Flies along the recorded keys from the first.
void keys_play(Viewer *viewer);

// The time of the first key. There must be one.
double keys_start(const Viewer *viewer);

// The recorded keys as a `camera_path`, for a camera's space whose zero is at `origin` in the world.
cJSON *keys_path(const Viewer *viewer, Vec3 origin);

void keys_free(Viewer *viewer);
