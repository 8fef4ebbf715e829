#include "api/waiters.h"

#include <string.h>

void waiters_add(Waiters *waiters, Waiter *waiter)
{
    pthread_mutex_lock(&waiters->lock);
    if (!waiter->listed)
        LIST_INSERT_HEAD(&waiters->list, waiter, link);
    waiter->listed = true;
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

void waiters_notify(void *context, const char *job)
{
    Waiters *waiters = context;
    Waiter *each;
    pthread_mutex_lock(&waiters->lock);
    LIST_FOREACH (each, &waiters->list, link) {
        if (!job || strcmp(job, each->job) == 0)
            pool_wake(waiters->pool, each->item);
    }
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_poll(Waiters *waiters)
{
    Waiter *each;
    pthread_mutex_lock(&waiters->lock);
    LIST_FOREACH (each, &waiters->list, link) {
        if (each->task->canceled)
            pool_wake(waiters->pool, each->item);
    }
    pthread_mutex_unlock(&waiters->lock);
}
