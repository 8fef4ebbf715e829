// Pictures of the balls one by one, drawn through EGL, with no field. Thread-safe.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// Each ball is a disc of its radius that faces the camera or, without `billboards`, a dot of a few pixels.
// The caller frees *out with image_free(); on failure it is empty.
MUST_USE bool sprites_draw(const Balls *balls, bool billboards, const View *view, Image *out, Error *err);

// The memory that this takes, the image included.
size_t sprites_estimate_bytes(const View *view);
