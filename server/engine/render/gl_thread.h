// The thread that owns the current context's OpenGL context, and the queue of calls that wait for it. Thread-safe,
// but for starting and stopping.
#pragma once

#include "render/egl.h"

typedef enum RendererChoice { RENDERER_AUTO, RENDERER_EGL, RENDERER_CPU } RendererChoice;

// Starts the thread that owns the EGL context. Only RENDERER_EGL, or naming a device, waits for the context and makes
// a missing EGL an error here; otherwise the pictures that need it fail, and say why.
MUST_USE bool renderer_start_on(RendererChoice choice, int device, Error *err);

MUST_USE static inline bool renderer_start(RendererChoice choice, Error *err)
{
    return renderer_start_on(choice, ANY_DEVICE, err);
}

// Does nothing if it is not running.
void renderer_stop(void);

// Whether rays and meshes are drawn through EGL rather than natively. With RENDERER_AUTO, that takes a verdict.
bool renderer_casts_on_egl(void);

// Why that is so, and why any GPU was passed over. It lasts until this thread's next call.
const char *renderer_reason(void);

// Whether RENDERER_AUTO has a device that may be worth using, and no verdict on it yet. See device_check.h.
bool renderer_awaits_verdict(void);
void renderer_give_verdict(bool trusted, const char *reason);

// Whether OpenGL runs on a GPU rather than in software.
bool renderer_has_gpu(void);

// The driver's limits or, without one, the least that OpenGL 3.3 allows.
GlLimits renderer_limits(void);

// The OpenGL renderer's name, or why there is none.
const char *renderer_device(void);

// Runs `work` on the EGL thread, with the context current, and waits for it. An OpenGL error fails the call.
// `work` sees the caller's task, so it can call task_continue() between passes. It must leave OpenGL's switches
// as it found them. A context that is lost or runs out of memory is replaced together with its thread, so `work` can
// keep programs and other objects from call to call in _Thread_local variables.
MUST_USE bool renderer_run(bool (*work)(void *context, Error *err), void *context, Error *err);
