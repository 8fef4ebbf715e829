#include "api/pool.h"

#include <errno.h>

#include "base/clock.h"
#include "base/memory.h"

#define IDLE_SECONDS 30.0

typedef struct Sleeper {
    pthread_cond_t woken;
    bool listed;
    struct Sleeper *next;
} Sleeper;

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    Errand *first, **end;
    Sleeper *sleepers; // The latest first: its caches and its OpenMP team are warm, and the rest get to retire.
    int threads, most_threads;
    bool closing;
    pthread_t retired; // Each thread that ends joins the one that ended before it.
    bool has_retired;
};

static void wake_one(Pool *pool)
{
    Sleeper *sleeper = pool->sleepers;
    pool->sleepers = sleeper->next;
    sleeper->listed = false;
    pthread_cond_signal(&sleeper->woken);
}

// False if nobody had a use for this thread.
static bool sleep_until_needed(Pool *pool)
{
    Sleeper self = {PTHREAD_COND_INITIALIZER, true, pool->sleepers};
    pool->sleepers = &self;
    double deadline = clock_now() + IDLE_SECONDS;
    while (self.listed && clock_wait_until(&self.woken, &pool->lock, deadline))
        continue;
    Sleeper **place = &pool->sleepers;
    while (*place && *place != &self)
        place = &(*place)->next;
    if (*place)
        *place = self.next;
    pthread_cond_destroy(&self.woken);
    return !self.listed;
}

static void run_first(Pool *pool)
{
    Errand errand = *pool->first;
    pool->first = errand.next;
    if (!pool->first)
        pool->end = &pool->first;
    pthread_mutex_unlock(&pool->lock);
    errand.run(errand.context);
    pthread_mutex_lock(&pool->lock);
}

static void *work(void *context)
{
    Pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    do {
        while (pool->first)
            run_first(pool);
    } while (!pool->closing && (sleep_until_needed(pool) || pool->first));

    pthread_t previous = pool->retired;
    bool has_previous = pool->has_retired;
    pool->retired = pthread_self();
    pool->has_retired = true;
    if (--pool->threads == 0)
        pthread_cond_signal(&pool->emptied);
    pthread_mutex_unlock(&pool->lock);
    if (has_previous)
        pthread_join(previous, NULL);
    return NULL;
}

Pool *pool_create(int most_threads, Error *err)
{
    Pool *pool = mem_alloc(1, sizeof *pool, err);
    if (pool)
        *pool = (Pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .emptied = PTHREAD_COND_INITIALIZER,
                       .end = &pool->first,
                       .most_threads = most_threads};
    return pool;
}

void pool_destroy(Pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    while (pool->sleepers)
        wake_one(pool);
    while (pool->threads > 0)
        pthread_cond_wait(&pool->emptied, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    if (pool->has_retired)
        pthread_join(pool->retired, NULL);
    mem_free(pool);
}

static bool find_thread(Pool *pool, Error *err)
{
    if (pool->sleepers) {
        wake_one(pool);
    } else if (pool->threads < pool->most_threads) {
        pthread_t thread;
        errno = pthread_create(&thread, NULL, work, pool);
        pool->threads += errno == 0;
    }
    return pool->threads > 0 || error_from_errno(err, "cannot start a thread");
}

bool pool_submit(Pool *pool, Errand *errand, Error *err)
{
    pthread_mutex_lock(&pool->lock);
    bool accepted = find_thread(pool, err);
    if (accepted) {
        errand->next = NULL;
        *pool->end = errand;
        pool->end = &errand->next;
    }
    pthread_mutex_unlock(&pool->lock);
    return accepted;
}
