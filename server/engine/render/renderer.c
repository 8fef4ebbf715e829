// The thread that owns the EGL context, and the queue of calls that wait for it.
#include "render/renderer.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/compute.h"
#include "render/gl.h"

// Seconds between a waiting caller's looks at whether its task was cancelled.
#define PATIENCE 0.02

typedef struct Call {
    bool (*work)(void *context, Error *err);
    void *context;
    Task *task;
    Error *err;
    bool started, finished, succeeded;
    struct Call *next;
} Call;

typedef enum State { STATE_STOPPED, STATE_OPENING, STATE_READY, STATE_MISSING, STATE_LOST } State;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    State state;
    RendererChoice choice;
    Egl egl;
    Error failure; // Why the state is STATE_MISSING or STATE_LOST.
    Call *calls;   // Oldest first.
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

// Called, and returns, with the lock held.
static void serve_call(Call *call)
{
    shared.calls = call->next;
    call->started = true;
    pthread_mutex_unlock(&shared.lock);

    task_switch(call->task);
    bool succeeded = call->work(call->context, call->err);
    task_switch(NULL);
    Error trouble;
    bool sound = gl_check(&trouble);
    if ((shared.egl.tells_resets && !gl_check_reset(&trouble)) || !sound) {
        *call->err = trouble;
        succeeded = false;
    }

    pthread_mutex_lock(&shared.lock);
    if (shared.state == STATE_READY && !succeeded && (call->err->kind == ERROR_UNAVAILABLE || gl_is_spoiled())) {
        shared.state = STATE_LOST;
        shared.failure = *call->err;
    }
    call->succeeded = succeeded;
    call->finished = true;
    pthread_cond_broadcast(&shared.changed);
}

static void *serve(void *unused)
{
    Egl egl = {0};
    Error failure = {0};
    bool opened = egl_open(&egl, &failure);

    pthread_mutex_lock(&shared.lock);
    shared.state = opened ? STATE_READY : STATE_MISSING;
    shared.egl = egl;
    shared.failure = failure;
    pthread_cond_broadcast(&shared.changed);
    while (shared.state == STATE_READY) {
        if (shared.calls)
            serve_call(shared.calls);
        else
            pthread_cond_wait(&shared.changed, &shared.lock);
    }
    pthread_mutex_unlock(&shared.lock);
    if (opened)
        egl_close(&egl);
    return unused;
}

// The driver's threads inherit the mask, so no signal meant for the daemon lands on one of them.
static bool start_thread(Error *err)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&shared.thread, NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    shared.state = started ? STATE_OPENING : STATE_STOPPED;
    return started || error_set(err, ERROR_NO_MEMORY, "cannot start the renderer's thread");
}

static void lock_when_settled(void)
{
    pthread_mutex_lock(&shared.lock);
    while (shared.state == STATE_OPENING)
        pthread_cond_wait(&shared.changed, &shared.lock);
}

// With no threads of its own, llvmpipe draws on the caller's.
void renderer_limit_threads(int threads)
{
    char count[16];
    snprintf(count, sizeof count, "%d", threads > 1 ? threads : 0);
    setenv("LP_NUM_THREADS", count, false);
}

bool renderer_start(RendererChoice choice, Error *err)
{
    pthread_mutex_lock(&shared.lock);
    shared.choice = choice;
    bool started = start_thread(err);
    pthread_mutex_unlock(&shared.lock);
    if (!started || choice != RENDERER_EGL)
        return started;

    lock_when_settled();
    bool ready = shared.state == STATE_READY;
    *err = shared.failure;
    pthread_mutex_unlock(&shared.lock);
    if (!ready)
        renderer_stop();
    return ready;
}

void renderer_stop(void)
{
    lock_when_settled();
    bool has_thread = shared.state != STATE_STOPPED;
    shared.state = STATE_STOPPED;
    pthread_cond_broadcast(&shared.changed);
    pthread_mutex_unlock(&shared.lock);
    if (has_thread)
        pthread_join(shared.thread, NULL);
}

bool renderer_has_gpu(void)
{
    lock_when_settled();
    // Only a call replaces a lost context, and rays would never come back to make one.
    bool has_gpu = (shared.state == STATE_READY || shared.state == STATE_LOST) && shared.egl.has_gpu;
    pthread_mutex_unlock(&shared.lock);
    return has_gpu;
}

GlLimits renderer_limits(void)
{
    lock_when_settled();
    GlLimits limits = shared.egl.limits;
    pthread_mutex_unlock(&shared.lock);
    return limits.side ? limits : (GlLimits){.side = 1024, .texels = 65536};
}

bool renderer_casts_on_egl(void)
{
    return shared.choice == RENDERER_EGL || (shared.choice == RENDERER_AUTO && renderer_has_gpu());
}

const char *renderer_device(void)
{
    static _Thread_local Error copy;
    lock_when_settled();
    copy = shared.failure;
    if (shared.state == STATE_READY)
        error_record(&copy, ERROR_NONE, "", "%s", shared.egl.name);
    pthread_mutex_unlock(&shared.lock);
    return copy.detail;
}

// With the lock held: whether a call that has not started still can. Replaces a lost context.
static bool call_can_start(Error *err)
{
    if (shared.state == STATE_LOST) {
        pthread_join(shared.thread, NULL);
        return start_thread(err);
    }
    if (shared.state == STATE_STOPPED)
        return error_set(err, ERROR_UNAVAILABLE, "the renderer is not running");
    if (shared.state == STATE_MISSING) {
        *err = shared.failure;
        return false;
    }
    return task_continue(err);
}

// The link that points at `call`; for NULL, the end of the queue.
static Call **link_to(const Call *call)
{
    Call **link = &shared.calls;
    while (*link != call)
        link = &(*link)->next;
    return link;
}

bool renderer_run(bool (*work)(void *context, Error *err), void *context, Error *err)
{
    Call call = {.work = work, .context = context, .task = task_switch(NULL), .err = err};
    task_switch(call.task);

    pthread_mutex_lock(&shared.lock);
    *link_to(NULL) = &call;
    pthread_cond_broadcast(&shared.changed);
    while (!call.finished && (call.started || call_can_start(err)))
        clock_wait_until(&shared.changed, &shared.lock, clock_now() + PATIENCE);
    if (!call.started)
        *link_to(&call) = call.next;
    pthread_mutex_unlock(&shared.lock);
    return call.succeeded;
}
