// Holding the current context's OpenGL device to the native renderers, on a few small pictures. Thread-safe.
#pragma once

#include "base/error.h"

enum { DEVICE_TRIALS = 3 };

typedef struct DeviceTrial {
    const char *name;
    bool drawn;    // A device without compute shaders draws no rays.
    double unlike; // The share of the pixels that differ.
    double native_ms, device_ms;
} DeviceTrial;

typedef struct DeviceCheck {
    DeviceTrial trials[DEVICE_TRIALS];
    bool agrees, is_faster;
    char verdict[512]; // The same in words.
} DeviceCheck;

// What goes wrong on the device is its verdict, not a failure. Uses parallel_for().
MUST_USE bool device_check(DeviceCheck *out, Error *err);

// Gives RENDERER_AUTO its verdict, if it awaits one.
MUST_USE bool device_settle(Error *err);
