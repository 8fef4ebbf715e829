// Aiming a camera at balls, which seldom fill the corners of their box. Reentrant.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// Moves the camera, without turning it, until the balls, each `scale` times its radius, are centred and fill the view.
Camera framing_close_in(Camera camera, const Balls *balls, double scale, double aspect);
