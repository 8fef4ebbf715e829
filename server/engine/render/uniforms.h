// The shaders' uniforms as C structs, and as the names and numbers that OpenGL takes.
#pragma once

#include <stddef.h>

typedef struct Float2 {
    float x, y;
} Float2;

typedef struct Float3 {
    float x, y, z;
} Float3;

typedef struct Float4 {
    float x, y, z, w;
} Float4;

typedef struct Landscape Landscape;
typedef struct Stage Stage;
typedef struct Cascades Cascades;

#include "shaders/cascades.glsl"
#include "shaders/palette.glsl"
#include "shaders/stage.glsl"

typedef struct Uniforms {
    // What a look alone decides.
    Landscape land;
    Float4 u_tint;

    // What follows from the camera too. shaders/camera.glsl describes the loose ones.
    Stage stage;
    Cascades cascades;
    Float3 u_right, u_up, u_forward, u_place;
    Float2 u_lens;
    Float4 u_crop, u_clip;
    float u_parallel;
} Uniforms;

// One to four floats of a Uniforms. A list of them ends with a NULL name.
typedef struct UniformRow {
    const char *name;
    size_t offset;
    int count;
} UniformRow;

extern const UniformRow landscape_uniform_rows[], studio_uniform_rows[], camera_uniform_rows[];

static inline const float *uniform_values(const Uniforms *uniforms, const UniformRow *row)
{
    return (const float *)((const char *)uniforms + row->offset);
}

#define FLOAT3(vector) ((Float3){(float)(vector).x, (float)(vector).y, (float)(vector).z})
