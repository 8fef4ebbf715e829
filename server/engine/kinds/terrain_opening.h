// Where a view to the horizon starts when the user has not placed the camera. Reentrant; uses parallel_for().
#pragma once

#include "geometry/field/field.h"
#include "render/view.h"

// Sets the eye and the target to show what the land around the window's middle has to offer: a cavern's hall, an island
// in the void, a desert's gorge, or else a peak beyond a valley or a shore. It leaves them alone if there is no land.
MUST_USE bool opening_camera(const Field *field, const Look *look, Camera *camera, Error *err);
