// A picture of metaballs in compute shaders, with one upload and one read-back for each plane. Thread-safe.
#pragma once

#include "geometry/balls/balls.h"
#include "render/view.h"

// Fills in the image's planes, each of which must have room for one word more. Leaves *drawn false where OpenGL has
// no compute shaders or too little room, or where a ray would have held the GPU for too long.
MUST_USE bool gpu_picture_draw(const Balls *balls, const View *view, const Image *image, bool *drawn, Error *err);
