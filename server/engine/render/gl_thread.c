#include "render/gl_thread.h"

#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/compute.h"
#include "base/context.h"
#include "base/memory.h"
#include "render/gl.h"

// Seconds between a waiting caller's looks at whether its task was cancelled.
#define CANCEL_POLL 0.02
#define NOT_RUNNING "the renderer is not running"

typedef struct Call {
    bool (*work)(void *context, Error *err);
    void *context;
    Task *task;
    Error *err;
    bool started, finished, succeeded;
    struct Call *next;
} Call;

typedef enum State { STATE_STOPPED, STATE_OPENING, STATE_READY, STATE_MISSING, STATE_LOST } State;

typedef struct Verdict {
    bool trusted;
    char reason[512]; // Empty until there is one.
} Verdict;

typedef struct GlThread {
    Context *owner;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    State state;
    RendererChoice choice;
    int device;
    Verdict verdict;
    Egl egl;
    Error failure; // Why the state is STATE_MISSING or STATE_LOST.
    Call *calls;   // Oldest first.
} GlThread;

// Called, and returns, with the lock held.
static void serve_call(GlThread *gl, Call *call)
{
    gl->calls = call->next;
    call->started = true;
    pthread_mutex_unlock(&gl->lock);

    task_switch(call->task);
    bool succeeded = call->work(call->context, call->err);
    task_switch(NULL);
    Error trouble;
    bool sound = gl_check(&trouble);
    if ((gl->egl.tells_resets && !gl_check_reset(&trouble)) || !sound) {
        *call->err = trouble;
        succeeded = false;
    }

    pthread_mutex_lock(&gl->lock);
    if (gl->state == STATE_READY && !succeeded && (call->err->kind == ERROR_UNAVAILABLE || gl_context_is_invalid())) {
        gl->state = STATE_LOST;
        gl->failure = *call->err;
    }
    call->succeeded = succeeded;
    call->finished = true;
    pthread_cond_broadcast(&gl->changed);
}

static void *serve(void *context)
{
    GlThread *gl = context;
    context_switch(gl->owner);
    Egl egl = {0};
    Error failure = {0};
    bool opened = egl_open(gl->device, &egl, &failure);

    pthread_mutex_lock(&gl->lock);
    gl->state = opened ? STATE_READY : STATE_MISSING;
    gl->egl = egl;
    gl->failure = failure;
    pthread_cond_broadcast(&gl->changed);
    while (gl->state == STATE_READY) {
        if (gl->calls)
            serve_call(gl, gl->calls);
        else
            pthread_cond_wait(&gl->changed, &gl->lock);
    }
    pthread_mutex_unlock(&gl->lock);
    if (opened)
        egl_close(&egl);
    return NULL;
}

// The driver's threads inherit the mask, so no signal meant for the program lands on one of them.
static bool start_thread(GlThread *gl, Error *err)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&gl->thread, NULL, serve, gl) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    gl->state = started ? STATE_OPENING : STATE_STOPPED;
    return started || error_set(err, ERROR_NO_MEMORY, "cannot start the renderer's thread");
}

typedef struct GlStatus {
    State state;
    Egl egl;
    Error failure;
    Verdict verdict;
} GlStatus;

// Waits for a context that is being opened.
static GlStatus settled_status(void)
{
    GlThread *gl = context_current()->gl_thread;
    if (!gl)
        return (GlStatus){.state = STATE_STOPPED, .failure = {ERROR_UNAVAILABLE, .detail = NOT_RUNNING}};
    pthread_mutex_lock(&gl->lock);
    while (gl->state == STATE_OPENING)
        pthread_cond_wait(&gl->changed, &gl->lock);
    GlStatus status = {gl->state, gl->egl, gl->failure, gl->verdict};
    pthread_mutex_unlock(&gl->lock);
    return status;
}

bool renderer_start_on(RendererChoice choice, int device, Error *err)
{
    Context *owner = context_current();
    assert(!owner->gl_thread);
    GlThread *gl = owner->gl_thread = mem_alloc(1, sizeof *gl, err);
    if (!gl)
        return false;
    *gl = (GlThread){.owner = owner,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .choice = choice,
                     .device = device};
    pthread_mutex_lock(&gl->lock);
    bool started = start_thread(gl, err);
    pthread_mutex_unlock(&gl->lock);
    if (started && (choice == RENDERER_EGL || device != ANY_DEVICE)) {
        GlStatus status = settled_status();
        started = status.state == STATE_READY;
        *err = status.failure;
    }
    if (!started)
        renderer_stop();
    return started;
}

void renderer_stop(void)
{
    GlThread *gl = context_current()->gl_thread;
    if (settled_status().state != STATE_STOPPED) {
        pthread_mutex_lock(&gl->lock);
        gl->state = STATE_STOPPED;
        pthread_cond_broadcast(&gl->changed);
        pthread_mutex_unlock(&gl->lock);
        pthread_join(gl->thread, NULL);
    }
    context_current()->gl_thread = NULL;
    mem_free(gl);
}

bool renderer_has_gpu(void)
{
    // Only a call replaces a lost context, and rays would never come back to make one.
    GlStatus status = settled_status();
    return (status.state == STATE_READY || status.state == STATE_LOST) && status.egl.has_gpu;
}

GlLimits renderer_limits(void)
{
    GlLimits limits = settled_status().egl.limits;
    return limits.side ? limits : (GlLimits){.side = 1024};
}

// A GPU, or whichever device the user named.
static bool has_candidate(const GlThread *gl)
{
    return gl && gl->choice == RENDERER_AUTO && (gl->device != ANY_DEVICE || renderer_has_gpu());
}

bool renderer_casts_on_egl(void)
{
    const GlThread *gl = context_current()->gl_thread;
    return (gl && gl->choice == RENDERER_EGL) || (has_candidate(gl) && settled_status().verdict.trusted);
}

bool renderer_awaits_verdict(void)
{
    return has_candidate(context_current()->gl_thread) && !settled_status().verdict.reason[0];
}

void renderer_give_verdict(bool trusted, const char *reason)
{
    GlThread *gl = context_current()->gl_thread;
    pthread_mutex_lock(&gl->lock);
    gl->verdict.trusted = trusted;
    snprintf(gl->verdict.reason, sizeof gl->verdict.reason, "%s", reason);
    pthread_mutex_unlock(&gl->lock);
}

const char *renderer_reason(void)
{
    static _Thread_local char text[1100];
    const GlThread *gl = context_current()->gl_thread;
    GlStatus status = settled_status();
    const char *reason = status.verdict.reason[0] ? status.verdict.reason : "the device is still being checked";
    if (gl && gl->choice != RENDERER_AUTO)
        reason = "it was asked for";
    else if (!has_candidate(gl))
        reason = "there is no usable GPU";
    snprintf(text, sizeof text, "%s%s%s", reason, status.egl.passed_over[0] ? "; passed over " : "",
             status.egl.passed_over);
    return text;
}

const char *renderer_device(void)
{
    static _Thread_local GlStatus status;
    status = settled_status();
    return status.state == STATE_READY ? status.egl.name : status.failure.detail;
}

// With the lock held: whether a call that has not started still can. Replaces a lost context.
static bool call_can_start(GlThread *gl, Error *err)
{
    if (gl->state == STATE_LOST) {
        pthread_join(gl->thread, NULL);
        return start_thread(gl, err);
    }
    if (gl->state == STATE_STOPPED)
        return start_thread(gl, err); // An earlier try failed.
    if (gl->state == STATE_MISSING) {
        *err = gl->failure;
        return false;
    }
    return task_continue(err);
}

// The link that points at `call`; for NULL, the end of the queue.
static Call **link_to(GlThread *gl, const Call *call)
{
    Call **link = &gl->calls;
    while (*link != call)
        link = &(*link)->next;
    return link;
}

bool renderer_run(bool (*work)(void *context, Error *err), void *context, Error *err)
{
    Call call = {.work = work, .context = context, .task = task_switch(NULL), .err = err};
    task_switch(call.task);
    GlThread *gl = context_current()->gl_thread;
    if (!gl)
        return error_set(err, ERROR_UNAVAILABLE, NOT_RUNNING);

    pthread_mutex_lock(&gl->lock);
    *link_to(gl, NULL) = &call;
    pthread_cond_broadcast(&gl->changed);
    while (!call.finished && (call.started || call_can_start(gl, err)))
        clock_wait_until(&gl->changed, &gl->lock, clock_now() + CANCEL_POLL);
    if (!call.started)
        *link_to(gl, &call) = call.next;
    pthread_mutex_unlock(&gl->lock);
    return call.succeeded;
}
