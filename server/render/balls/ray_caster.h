// Pictures of metaballs, by casting rays at the field itself. Thread-safe.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// Traces through EGL or with the native kernel. Every pixel gets one ray, and those on edges get `samples`.
// The caller frees *out with image_free(); on failure it is empty. Uses parallel_for().
MUST_USE bool ray_cast_balls(const Balls *balls, const View *view, bool on_egl, Image *out, Error *err);

// The memory that this usually takes, the image included.
size_t ray_cast_estimate_bytes(size_t ball_count, const View *view);
