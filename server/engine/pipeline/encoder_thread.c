#include "pipeline/encoder_thread.h"

#include "base/compute.h"
#include "base/pool.h"

struct EncoderThread {
    EncodeFunction *function;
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
    EncoderThread *thread = context;
    task_switch(&thread->task);
    thread->ok = thread->function(thread->context, &thread->frame, &thread->err);
    frame_free(&thread->frame);
    pthread_mutex_lock(&thread->lock);
    thread->busy = false;
    pthread_cond_signal(&thread->finished);
    pthread_mutex_unlock(&thread->lock);
}

EncoderThread *encoder_thread_start(EncodeFunction *function, void *context, Error *err)
{
    EncoderThread *thread = mem_alloc(1, sizeof *thread, err);
    if (!thread)
        return NULL;
    *thread = (EncoderThread){.function = function,
                              .context = context,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .finished = PTHREAD_COND_INITIALIZER,
                              .ok = true};
    if ((thread->pool = pool_create(1, err)))
        return thread;
    mem_free(thread);
    return NULL;
}

bool encoder_thread_wait(EncoderThread *thread, Error *err)
{
    pthread_mutex_lock(&thread->lock);
    while (thread->busy && task_wait(&thread->finished, &thread->lock, INFINITY, err))
        continue;
    bool finished = !thread->busy;
    pthread_mutex_unlock(&thread->lock);
    if (finished && !thread->ok)
        *err = thread->err;
    return finished && thread->ok;
}

void encoder_thread_pass(EncoderThread *thread, Frame *frame)
{
    thread->frame = *frame;
    *frame = (Frame){0};
    thread->busy = true;
    thread->item = (WorkItem){.finish = finish_frame, .context = thread};
    pool_finish(thread->pool, &thread->item);
}

void encoder_thread_stop(EncoderThread *thread)
{
    thread->task.canceled = true;
    pool_destroy(thread->pool);
    mem_free(thread);
}
