#include "jobs/retention.h"

#include "base/clock.h"
#include "base/compute.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/pool.h"
#include "jobs/jobs.h"
#include "store/assets.h"

#define SHORTEST_PERIOD 0.1
#define LONGEST_PERIOD 600.0

struct Retention {
    Store *store;
    double keep_seconds;
    Pool *pool;
    WorkItem item;
    Task task;
};

static double delete_expired(void *context)
{
    Retention *retention = context;
    size_t jobs = 0, assets = 0;
    Error err;
    Task *outer = task_switch(&retention->task);
    bool ok = jobs_expire(retention->store, retention->keep_seconds, &jobs, &err) &&
              assets_expire(retention->store, &assets, &err);
    task_switch(outer);
    if (jobs || assets)
        log_line("--keep-days: deleted %zu jobs and %zu assets", jobs, assets);
    if (!ok && !retention->task.canceled)
        log_line("--keep-days: deleting will be tried again later: %s", err.detail);
    return clock_now() + CLAMP(retention->keep_seconds / 8, SHORTEST_PERIOD, LONGEST_PERIOD);
}

Retention *retention_start(Store *store, double keep_seconds, Error *err)
{
    Retention *retention = mem_alloc(1, sizeof *retention, err);
    if (!retention)
        return NULL;
    *retention = (Retention){.store = store,
                             .keep_seconds = keep_seconds,
                             .pool = pool_create(1, err),
                             .item = {.turn = delete_expired, .context = retention}};
    if (!retention->pool) {
        mem_free(retention);
        return NULL;
    }
    pool_wake(retention->pool, &retention->item);
    return retention;
}

void retention_stop(Retention *retention)
{
    if (!retention)
        return;
    retention->task.canceled = true;
    pool_finish(retention->pool, &retention->item);
    pool_destroy(retention->pool);
    mem_free(retention);
}
