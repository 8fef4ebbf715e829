#include "jobs/relay.h"

#include "base/clock.h"
#include "base/compute.h"
#include "base/pool.h"
#include "kinds/scene.h"

// Seconds between a waiting caller's looks at whether its task goes on.
#define GLANCE 0.02

struct Relay {
    RelayFunction *function;
    void *context;
    Pool *pool; // Of one thread.
    WorkItem item;
    Task task;

    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool busy; // The frame and the outcome are the thread's while this is set.
    Frame frame;
    bool ok;
    Error err;
};

static void finish_frame(void *context)
{
    Relay *relay = context;
    task_switch(&relay->task);
    relay->ok = relay->function(relay->context, &relay->frame, &relay->err);
    frame_free(&relay->frame);
    pthread_mutex_lock(&relay->lock);
    relay->busy = false;
    pthread_cond_signal(&relay->finished);
    pthread_mutex_unlock(&relay->lock);
}

Relay *relay_start(RelayFunction *function, void *context, Error *err)
{
    Relay *relay = mem_alloc(1, sizeof *relay, err);
    if (!relay)
        return NULL;
    *relay = (Relay){.function = function,
                     .context = context,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .finished = PTHREAD_COND_INITIALIZER,
                     .ok = true};
    if ((relay->pool = pool_create(1, err)))
        return relay;
    mem_free(relay);
    return NULL;
}

bool relay_wait(Relay *relay, Error *err)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->busy && task_continue(err))
        clock_wait_until(&relay->finished, &relay->lock, clock_now() + GLANCE);
    bool finished = !relay->busy;
    pthread_mutex_unlock(&relay->lock);
    if (finished && !relay->ok)
        *err = relay->err;
    return finished && relay->ok;
}

void relay_pass(Relay *relay, Frame *frame)
{
    relay->frame = *frame;
    *frame = (Frame){0};
    relay->busy = true;
    relay->item = (WorkItem){.finish = finish_frame, .context = relay};
    pool_finish(relay->pool, &relay->item);
}

void relay_stop(Relay *relay)
{
    relay->task.canceled = true;
    pool_destroy(relay->pool);
    mem_free(relay);
}
