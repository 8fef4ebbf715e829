// The parameters `camera_path` and `orbit`. Reentrant.
#pragma once

#include "params/params.h"
#include "render/camera_motion.h"

// The ranges that a camera's own parameters and a path's keys share.
#define CAMERA_PLACE_RANGE .min = -1e15, .max = 1e15
#define CAMERA_FOV_RANGE .min = 0.1, .max = 170

// All but the time are NaN where they are left out.
typedef struct CameraKey {
    double time;
    Vec3 eye, target;
    double fov;
} CameraKey;

cJSON *camera_key_json(CameraKey key);

// `path` may be NULL. The caller frees *out with camera_motion_free(), after a failure too.
MUST_USE bool camera_path_read(const cJSON *path, double orbit, CameraMotion *out, Error *err);

cJSON *camera_path_schema(void);

// For a client that follows the camera: {"orbit", "end", "eye", "target", "fov"}, where each of the last three lists
// the keys of a cubic Hermite spline as {"time", "value", "velocity"}. It is null with neither parameter.
cJSON *camera_motion_json(const CameraMotion *motion);
