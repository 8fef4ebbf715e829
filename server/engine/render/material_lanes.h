// shaders/materials.glsl as C, for *.simd.c files. They set `land` before they call it.
#pragma once

#include "render/uniforms.h"
#include "render/vertex_lanes.h"

typedef struct SolidNoise SolidNoise;
typedef struct Voronoi Voronoi;
typedef struct GroundPattern GroundPattern;
typedef struct MaterialWeights MaterialWeights;

static _Thread_local Landscape land;

#include "shaders/vectors.glsl"

#include "shaders/noise.glsl"

#include "shaders/materials.glsl"

// For shares from 0 to 1.
ALWAYS_INLINE I32xN to_byte(Real share)
{
    return f32xn_to_int(share * 255 + 0.5f);
}
