// The part of ground_paint() that runs shaders/materials.glsl.
#pragma once

#include "base/wide.h"
#include "geometry/materials.h"
#include "render/look.h"

typedef struct GroundJob {
    const Mesh *mesh;
    const Look *look;
    Uniforms uniforms;
    const uint32_t *paint[WEIGHT_ATTRIBUTES]; // Or NULL.
    Color *colors;
    uint32_t *weights[WEIGHT_ATTRIBUTES];
} GroundJob;

// Both ends are multiples of LANES, or the mesh's own.
WIDE_DECLARE(void, ground_paint_vertices, (const GroundJob *job, size_t first, size_t end));
