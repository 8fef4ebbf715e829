// A view of metaballs as the numbers that the ray tracer takes, natively and as a shader. Reentrant.
#pragma once

#include "render/balls/grid_shape.h"
#include "render/lanes.h"
#include "render/view.h"

#include "shaders/rays_scene.glsl"

RayScene ray_scene_of(const Balls *balls, const View *view, const GridShape *shape);

// The texels in a plane of shaders/rays_occlusion.glsl.
static inline size_t ray_scene_texels(const RayScene *scene)
{
    return (size_t)howmany(scene->width, 2) * (size_t)howmany(scene->height, 2);
}

// Where one of a pixel's samples lies, in sixteenths of a pixel from its corner.
enum { SUBPIXELS = 16 };
void sample_offset(int sample, int count, int *x, int *y);

static inline float color_as_number(Color color)
{
    return (float)(color.red | color.green << 8 | color.blue << 16);
}
