#include "api/waiters.h"

#include <string.h>

#include "base/clock.h"

void waiters_add(Waiters *waiters, Waiter *waiter)
{
    pthread_mutex_lock(&waiters->lock);
    if (!waiter->listed)
        LIST_INSERT_HEAD(&waiters->list, waiter, link);
    waiter->listed = true;
    waiter->has_news = false;
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_remove(Waiters *waiters, Waiter *waiter)
{
    pthread_mutex_lock(&waiters->lock);
    if (waiter->listed)
        LIST_REMOVE(waiter, link);
    waiter->listed = false;
    pthread_mutex_unlock(&waiters->lock);
}

bool waiters_sleep(Waiters *waiters, Waiter *waiter)
{
    pthread_mutex_lock(&waiters->lock);
    bool asleep = waiter->asleep = !waiter->has_news;
    pthread_mutex_unlock(&waiters->lock);
    return asleep;
}

// If no thread is to be had, the next patrol tries again.
static void wake(Waiters *waiters, Waiter *waiter)
{
    Error err;
    waiter->has_news = true;
    if (waiter->asleep)
        waiter->asleep = !pool_submit(waiters->pool, waiter->errand, &err);
}

void waiters_tell(void *context, const char *job)
{
    Waiters *waiters = context;
    Waiter *each;
    pthread_mutex_lock(&waiters->lock);
    LIST_FOREACH (each, &waiters->list, link) {
        if (!job || strcmp(job, each->job) == 0)
            wake(waiters, each);
    }
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_patrol(Waiters *waiters)
{
    double now = clock_now();
    Waiter *each;
    pthread_mutex_lock(&waiters->lock);
    LIST_FOREACH (each, &waiters->list, link) {
        if (each->has_news || now >= each->deadline || each->task->canceled)
            wake(waiters, each);
    }
    pthread_mutex_unlock(&waiters->lock);
}
