// The viewer's camera, and the three ways to move it: flying, orbiting and walking.
#pragma once

#include "client/view/stage.h"

#define PILOT_HEIGHT 2.0 // Of a walker's eye, in cells.

typedef struct Pilot {
    Vec3 eye, up;
    double yaw, pitch; // In radians. With +y up, yaw 0 looks along -z.
    double distance;   // To the point that it orbits.
    double fov;
    double speed; // Of flight, a second.
    bool walking;
    double rising; // A walker's speed upward.
} Pilot;

Pilot pilot_from_camera(Camera camera, double speed);
Camera pilot_camera(const Pilot *pilot);

// Angles are in radians.
void pilot_turn(Pilot *pilot, double right, double up);
void pilot_orbit(Pilot *pilot, double right, double up);
void pilot_zoom(Pilot *pilot, double factor);

// `wish` runs to the right, upward and ahead; a length of 1 is the usual speed.
void pilot_fly(Pilot *pilot, Vec3 wish, double seconds);

// Walks on what the stage shows, where the eye is at `offset` + eye. Upward is a jump. Over nothing, it hovers.
void pilot_walk(Pilot *pilot, Vec3 wish, double seconds, const Stage *stage, Vec3 offset);

// Puts the eye straight onto the ground below it, or above it if it is buried.
void pilot_land(Pilot *pilot, const Stage *stage, Vec3 offset);
