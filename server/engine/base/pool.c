#include "base/pool.h"

#include <math.h>

#include "base/clock.h"
#include "base/context.h"
#include "base/memory.h"

#define IDLE_SECONDS 30.0

typedef struct IdleThread {
    pthread_cond_t called;
    TAILQ_ENTRY(IdleThread) in_line;
} IdleThread;

struct Pool {
    Context *owner;
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    TAILQ_HEAD(, WorkItem) queue; // By due time.
    // Only the first watches the queue. It worked last, so its caches and its OpenMP team are warm.
    TAILQ_HEAD(, IdleThread) idle;
    int threads, busy_threads, most_threads;
    bool closing;
    pthread_t last_ended; // Each thread that ends joins the one that ended before it.
    bool has_ended;
};

static void *work(void *context);

static void add_thread(Pool *pool)
{
    pthread_t thread;
    pool->threads += pool->threads < pool->most_threads && pthread_create(&thread, NULL, work, pool) == 0;
}

static void wake_first_idle(Pool *pool)
{
    if (!TAILQ_EMPTY(&pool->idle))
        pthread_cond_signal(&TAILQ_FIRST(&pool->idle)->called);
}

static void enqueue(Pool *pool, WorkItem *item, double due)
{
    WorkItem *later = TAILQ_FIRST(&pool->queue);
    while (later && later->due <= due)
        later = TAILQ_NEXT(later, in_queue);
    if (later)
        TAILQ_INSERT_BEFORE(later, item, in_queue);
    else
        TAILQ_INSERT_TAIL(&pool->queue, item, in_queue);
    item->due = due;
    item->queued = true;
}

static void dequeue(Pool *pool, WorkItem *item)
{
    TAILQ_REMOVE(&pool->queue, item, in_queue);
    item->queued = false;
}

// NULL once there is no more use for this thread.
static WorkItem *await_item(Pool *pool, IdleThread *self)
{
    double idle_end = clock_now() + IDLE_SECONDS;
    for (;;) {
        bool watching = TAILQ_FIRST(&pool->idle) == self;
        WorkItem *first = watching ? TAILQ_FIRST(&pool->queue) : NULL;
        double now = clock_now(), until = !watching ? idle_end : first ? first->due : pool->closing ? now : INFINITY;
        if (until <= now)
            return first;
        clock_wait_until(&self->called, &pool->lock, MIN(until, now + IDLE_SECONDS));
    }
}

static void take_turn(Pool *pool, WorkItem *item)
{
    item->running = true;
    item->woken = false;
    pthread_mutex_unlock(&pool->lock);
    double due = item->turn(item->context);
    pthread_mutex_lock(&pool->lock);
    item->running = false;
    // Never earlier than now: a busy work item goes behind the others that are ready.
    double now = clock_now();
    if (!item->finishing && (item->woken || due < INFINITY))
        enqueue(pool, item, item->woken ? now : MAX(due, now));
}

static void run(Pool *pool, WorkItem *item)
{
    dequeue(pool, item);
    if (++pool->busy_threads == pool->threads && !pool->closing)
        add_thread(pool); // If that fails, the others carry the load.
    if (!item->finishing)
        take_turn(pool, item);
    if (item->finishing && item->finish) {
        pthread_mutex_unlock(&pool->lock);
        item->finish(item->context);
        pthread_mutex_lock(&pool->lock);
    }
    pool->busy_threads--;
}

// Lets go of the lock.
static void end_thread(Pool *pool)
{
    pthread_t previous = pool->last_ended;
    bool has_previous = pool->has_ended;
    pool->last_ended = pthread_self();
    pool->has_ended = true;
    if (--pool->threads == 0)
        pthread_cond_signal(&pool->emptied);
    pthread_mutex_unlock(&pool->lock);
    if (has_previous)
        pthread_join(previous, NULL);
}

static void *work(void *context)
{
    Pool *pool = context;
    context_switch(pool->owner);
    IdleThread self = {.called = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->idle, &self, in_line);
    for (;;) {
        WorkItem *item = await_item(pool, &self);
        TAILQ_REMOVE(&pool->idle, &self, in_line);
        if (pool->closing || !TAILQ_EMPTY(&pool->queue))
            wake_first_idle(pool);
        if (!item)
            break;
        run(pool, item);
        TAILQ_INSERT_HEAD(&pool->idle, &self, in_line);
    }
    end_thread(pool);
    pthread_cond_destroy(&self.called);
    return NULL;
}

Pool *pool_create(int most_threads, Error *err)
{
    Pool *pool = mem_alloc(1, sizeof *pool, err);
    if (!pool)
        return NULL;
    *pool = (Pool){.owner = context_current(),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .emptied = PTHREAD_COND_INITIALIZER,
                   .most_threads = most_threads};
    TAILQ_INIT(&pool->queue);
    TAILQ_INIT(&pool->idle);
    pthread_mutex_lock(&pool->lock);
    add_thread(pool);
    bool started = pool->threads > 0 || error_set(err, ERROR_NO_MEMORY, "cannot start a thread");
    pthread_mutex_unlock(&pool->lock);
    if (!started)
        mem_free(pool);
    return started ? pool : NULL;
}

void pool_destroy(Pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    wake_first_idle(pool);
    while (pool->threads > 0)
        pthread_cond_wait(&pool->emptied, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pthread_join(pool->last_ended, NULL);
    mem_free(pool);
}

static void wake(Pool *pool, WorkItem *item, bool finishing)
{
    pthread_mutex_lock(&pool->lock);
    double now = clock_now();
    item->finishing = finishing;
    item->woken = true;
    if (item->queued && item->due > now)
        dequeue(pool, item);
    if (!item->queued && !item->running) {
        enqueue(pool, item, now);
        wake_first_idle(pool);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_wake(Pool *pool, WorkItem *item)
{
    wake(pool, item, false);
}

void pool_finish(Pool *pool, WorkItem *item)
{
    wake(pool, item, true);
}
