// An OpenGL context of version 4.3, or else 3.3, with no window, on a GPU if there is one.
#pragma once

#include "base/error.h"

typedef struct Egl {
    void *display, *context;
    bool has_gpu, tells_resets;
    char name[256];
} Egl;

// Makes a context current on the calling thread. Fails with ERROR_UNAVAILABLE.
MUST_USE bool egl_open(Egl *out, Error *err);
void egl_close(Egl *egl);
