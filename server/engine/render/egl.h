// An OpenGL context of version 4.3, or else 3.3, with no window, on a GPU if there is one.
#pragma once

#include "base/error.h"

// What differs among drivers and might not be enough.
typedef struct GlLimits {
    int side;       // Of a renderbuffer, in pixels.
    size_t storage; // Of a compute shader's buffer, in bytes; 0 without compute shaders.
} GlLimits;

typedef struct Egl {
    void *display, *context;
    bool has_gpu, tells_resets;
    GlLimits limits;
    char name[256];
    int device;            // Its number, or ANY_DEVICE for Mesa's display that has none.
    char passed_over[512]; // Why each GPU before it could not be opened.
} Egl;

enum { ANY_DEVICE = -1 }; // The first GPU that works, or else the software driver.

// Devices are numbered from 0, in EGL's order. Mesa's software driver is one of them.
MUST_USE bool egl_count_devices(int *count, Error *err);

// Makes a context current on the calling thread. Fails with ERROR_UNAVAILABLE.
MUST_USE bool egl_open(int device, Egl *out, Error *err);
void egl_close(Egl *egl);
