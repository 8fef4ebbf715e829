// The viewer's camera, and the three ways to move it: flying, orbiting and walking.
#pragma once

#include "client/view/mesh_set.h"

#define EYE_HEIGHT 2.0 // Of a walker's eye, in cells.

typedef struct CameraController {
    Vec3 eye, up;
    double yaw, pitch; // In radians. With +y up, yaw 0 looks along -z.
    double distance;   // To the point that it orbits.
    double fov;
    CameraProjection projection;
    double speed; // Of flight, a second.
    bool walking;
    double vertical_speed; // A walker's speed upward.
} CameraController;

CameraController controller_from_camera(Camera camera, double speed);
Camera controller_camera(const CameraController *controller);

// Angles are in radians.
void controller_turn(CameraController *controller, double right, double up);
void controller_orbit(CameraController *controller, double right, double up);
void controller_zoom(CameraController *controller, double factor);

// `movement` runs to the right, upward and ahead; a length of 1 is the usual speed.
void controller_fly(CameraController *controller, Vec3 movement, double seconds);

// Walks on the meshes shown, where the eye is at `offset` + eye. Upward is a jump. Over nothing, it hovers.
void controller_walk(CameraController *controller, Vec3 movement, double seconds, const MeshSet *meshes, Vec3 offset);

// Puts the eye straight onto the ground below it, or above it if it is buried.
void controller_land(CameraController *controller, const MeshSet *meshes, Vec3 offset);
