#include "jobs/relay.h"

#include "base/clock.h"
#include "base/compute.h"
#include "kinds/scene.h"

// Seconds between a waiting caller's looks at whether its task goes on.
#define GLANCE 0.02

struct Relay {
    RelayFunction *function;
    void *context;
    pthread_t thread;
    Task task;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool busy; // The frame and the outcome are the thread's while this is set.
    Frame frame;
    bool ok;
    Error err;
};

static void *finish_frames(void *context)
{
    Relay *relay = context;
    task_switch(&relay->task);
    pthread_mutex_lock(&relay->lock);
    while (relay->busy || !relay->task.canceled) {
        if (!relay->busy) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        relay->ok = relay->function(relay->context, &relay->frame, &relay->err);
        frame_free(&relay->frame);
        pthread_mutex_lock(&relay->lock);
        relay->busy = false;
        pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
    return NULL;
}

Relay *relay_start(RelayFunction *function, void *context, Error *err)
{
    Relay *relay = mem_alloc(1, sizeof *relay, err);
    if (!relay)
        return NULL;
    *relay = (Relay){.function = function,
                     .context = context,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .ok = true};
    if (pthread_create(&relay->thread, NULL, finish_frames, relay) == 0)
        return relay;
    mem_free(relay);
    error_set(err, ERROR_NO_MEMORY, "cannot start a thread to write frames");
    return NULL;
}

bool relay_wait(Relay *relay, Error *err)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->busy && task_continue(err))
        clock_wait_until(&relay->changed, &relay->lock, clock_now() + GLANCE);
    bool finished = !relay->busy;
    pthread_mutex_unlock(&relay->lock);
    if (finished && !relay->ok)
        *err = relay->err;
    return finished && relay->ok;
}

void relay_pass(Relay *relay, Frame *frame)
{
    pthread_mutex_lock(&relay->lock);
    relay->frame = *frame;
    relay->busy = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    *frame = (Frame){0};
}

void relay_stop(Relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->task.canceled = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    pthread_join(relay->thread, NULL);
    mem_free(relay);
}
