// The daemon's OpenGL device: checking it at start-up, and `isoforged check`.
#pragma once

#include <stdio.h>

#include "base/compute.h"

// Starts as {0}.
typedef struct DeviceWatch {
    pthread_t thread;
    bool started;
    Task task;
} DeviceWatch;

// Checks the device on a thread of its own, and logs where pictures will be drawn. Until then they are drawn natively.
MUST_USE bool device_watch_start(DeviceWatch *watch, Error *err);
void device_watch_stop(DeviceWatch *watch);

// Prints how this device, or each for ANY_DEVICE, compares with the processor. Fails unless all that open agree.
MUST_USE bool devices_check(int device, FILE *out, Error *err);
