// The keys and the mouse. Which of them work follows from the kind's entry in the daemon's catalog.
#pragma once

#include "client/view/viewer.h"

void controls_attach(Viewer *viewer);
void controls_print(const cJSON *kind);

// Which way the keys that are held move the camera: to the right, upward and ahead.
Vec3 controls_movement(Viewer *viewer);

// The whole notches that `offset` completes, with the rest left in *wheel. Touchpads and Wayland send fractions.
static inline int wheel_take_notches(double *wheel, double offset)
{
    double sum = offset + (*wheel * offset > 0 ? *wheel : 0), notches = trunc(sum);
    *wheel = offset != 0 ? sum - notches : *wheel;
    return (int)notches;
}
