// A camera that moves: along a path of keys, and around its target. Reentrant.
#pragma once

#include "geometry/spline.h"
#include "render/camera.h"

typedef enum CameraTrack { TRACK_EYE, TRACK_TARGET, TRACK_FOV, TRACK_COUNT } CameraTrack;

// {0} is a camera that stands still.
typedef struct CameraMotion {
    Spline tracks[TRACK_COUNT]; // One with no keys leaves that part of the camera alone. The fov is a value's x.
    double end;                 // The time of the path's last key, or 0.
    double orbit;               // Degrees a second, anticlockwise as seen from above.
} CameraMotion;

bool camera_motion_moves(const CameraMotion *motion);

// The camera with the parts that the path has keys for, but with no orbit.
Camera camera_on_path(const CameraMotion *motion, Camera camera, double time);

// The same, and then turned about the line along `up` through the target.
Camera camera_at(const CameraMotion *motion, Camera start, double time);

// Moves a camera along its view until the outline fits from every side of an orbit. With `aims`, the target is chosen
// too.
Camera camera_frame_orbit(Camera camera, Outline outline, bool aims, double aspect);

void camera_motion_free(CameraMotion *motion);
