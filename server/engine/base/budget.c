#include "base/budget.h"

#include "base/clock.h"
#include "base/compute.h"

static struct {
    pthread_mutex_t lock;
    pthread_cond_t released;
    atomic_size_t total, reserved;
} budget = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, SIZE_MAX / 2, 0};

void budget_set_total(size_t bytes)
{
    budget.total = MIN(bytes, SIZE_MAX / 2);
}

size_t budget_total(void)
{
    return budget.total;
}

size_t budget_reserved(void)
{
    return budget.reserved;
}

bool budget_check(size_t bytes, Error *err)
{
    return bytes <= budget_total() ||
           error_set(err, ERROR_TOO_LARGE,
                     "this needs about %zu MiB of memory, and the memory limit for work is %zu MiB", bytes / MIB + 1,
                     budget_total() / MIB);
}

static bool wait_for_release(size_t bytes, double deadline, Error *err)
{
    if (clock_now() >= deadline)
        return error_set(err, ERROR_BUSY,
                         "this needs about %zu MiB, and other work holds %zu MiB of the %zu MiB memory limit",
                         bytes / MIB + 1, budget_reserved() / MIB, budget_total() / MIB);
    return task_wait(&budget.released, &budget.lock, deadline, err);
}

// There is no queue: small work that fits goes ahead of large work that waits.
bool budget_reserve(size_t bytes, double seconds, Error *err)
{
    double deadline = clock_now() + seconds;
    bool ok = budget_check(bytes, err);
    pthread_mutex_lock(&budget.lock);
    while (ok && budget.reserved + bytes > budget.total)
        ok = wait_for_release(bytes, deadline, err);
    if (ok)
        budget.reserved += bytes;
    pthread_mutex_unlock(&budget.lock);
    return ok;
}

void budget_release(size_t bytes)
{
    pthread_mutex_lock(&budget.lock);
    budget.reserved -= bytes;
    pthread_cond_broadcast(&budget.released);
    pthread_mutex_unlock(&budget.lock);
}
