// Running shaders/rays_main.glsl on the EGL thread. Thread-safe.
#pragma once

#include "render/balls/sweep.h"

enum { TASK_RAYS = 4, TASK_COLUMNS = 256 };

// As the shader reads it.
typedef struct RayTask {
    RayCode rays[TASK_RAYS];
    uint16_t x, y;   // The tile's corner.
    uint32_t header; // The place in `balls` before the tile's list, where x, y and z are its length, start and limit.
} RayTask;

typedef struct RayPass {
    const RayCast *cast;
    RayTask *tasks; // Rows of TASK_COLUMNS.
    int rows;       // A multiple of 4.
    ViewBall *balls;
    size_t ball_count;
    float *depths, *colors; // TASK_RAYS for each task. A negative depth is a ray that the driver gave up on.
} RayPass;

typedef struct PassSize {
    size_t tasks, balls;
} PassSize;

// The tasks are a multiple of 4 rows, and enough for any one bin.
PassSize ray_shader_largest_pass(void);

MUST_USE bool ray_shader_run(RayPass *pass, Error *err);
