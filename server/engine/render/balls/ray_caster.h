// Pictures of metaballs, by casting rays at the field itself. Thread-safe.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// Where the one kernel runs. Mesa's software driver is quicker with fragment shaders, and GPUs that are built for
// computing are many times quicker with compute shaders.
typedef enum RayEngine { RAYS_NATIVE, RAYS_FRAGMENT, RAYS_COMPUTE } RayEngine;

// The best one that the renderer's settings allow.
RayEngine ray_engine_choose(void);

// Every pixel gets one ray, and those on edges get `samples`.
// The caller frees *out with image_free(); on failure it is empty. Uses parallel_for().
MUST_USE bool ray_cast_balls(const Balls *balls, const View *view, RayEngine engine, Image *out, Error *err);

// The memory that this usually takes, the image included.
size_t ray_cast_estimate_bytes(size_t ball_count, const View *view);
