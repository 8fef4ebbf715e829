// Pictures of metaballs, by casting rays at the field itself. Thread-safe.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// Where rays are traced: on the processor, or in compute shaders through EGL. Natively, rays from the eye take the
// quicker of two ways, unless they are held to the grid.
typedef enum RayEngine { RAYS_NATIVE, RAYS_NATIVE_GRID, RAYS_COMPUTE } RayEngine;

// The best one that the renderer's settings allow.
RayEngine ray_engine_choose(void);

// Every pixel gets one ray, and those on edges get `samples`. A picture that is too much for OpenGL is drawn
// natively, and *engine then says so.
// The caller frees *out with image_free(); on failure it is empty. Uses parallel_for().
MUST_USE bool ray_cast(const Balls *balls, const View *view, RayEngine *engine, Image *out, Error *err);

// The memory that this usually takes, the image included.
size_t ray_cast_estimate_bytes(size_t ball_count, const View *view);
