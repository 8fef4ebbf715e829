// Where the studio's key lamp stands, for shaders/studio.glsl. Reentrant.
#pragma once

#include "render/view.h"

// The unit vector toward the lamp, along the world's axes. Without a sun it is above the camera's left shoulder, but
// never lower than 25° over a floor.
Vec3 studio_key(const Camera *camera, const Look *look);

// The same in the camera's space, as the shader takes it.
Vec3 studio_key_in_view(const Camera *camera, const Look *look);
