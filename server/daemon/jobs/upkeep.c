#include "jobs/upkeep.h"

#include "base/clock.h"
#include "base/compute.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/pool.h"
#include "jobs/jobs.h"
#include "store/assets.h"

#define SHORTEST_PERIOD 0.1
#define LONGEST_PERIOD 600.0

struct Upkeep {
    Store *store;
    double keep_seconds;
    Pool *pool;
    WorkItem expiry, rereading;
    Task expiry_task, rereading_task;
};

static double delete_expired(void *context)
{
    Upkeep *upkeep = context;
    size_t jobs = 0, assets = 0;
    Error err;
    Task *outer = task_switch(&upkeep->expiry_task);
    bool ok =
        jobs_expire(upkeep->store, upkeep->keep_seconds, &jobs, &err) && assets_expire(upkeep->store, &assets, &err);
    task_switch(outer);
    if (jobs || assets)
        log_line("--keep-days: deleted %zu jobs and %zu assets", jobs, assets);
    if (!ok && !upkeep->expiry_task.canceled)
        log_line("--keep-days: deleting will be tried again later: %s", err.detail);
    return clock_now() + CLAMP(upkeep->keep_seconds / 8, SHORTEST_PERIOD, LONGEST_PERIOD);
}

// What is left after a failure is read when it is next used.
static double reread_stale(void *context)
{
    Upkeep *upkeep = context;
    size_t count = 0;
    Error err;
    Task *outer = task_switch(&upkeep->rereading_task);
    bool ok = assets_reread_stale(upkeep->store, &count, &err);
    task_switch(outer);
    if (count)
        log_line("read %zu stored assets again, with this version's readers", count);
    if (!ok && !upkeep->rereading_task.canceled)
        log_line("stored assets will be read again as they are used: %s", err.detail);
    return INFINITY;
}

Upkeep *upkeep_start(Store *store, double keep_seconds, Error *err)
{
    Upkeep *upkeep = mem_alloc(1, sizeof *upkeep, err);
    if (!upkeep)
        return NULL;
    *upkeep = (Upkeep){.store = store,
                       .keep_seconds = keep_seconds,
                       .pool = pool_create(2, err),
                       .expiry = {.turn = delete_expired, .context = upkeep},
                       .rereading = {.turn = reread_stale, .context = upkeep}};
    if (!upkeep->pool) {
        mem_free(upkeep);
        return NULL;
    }
    if (keep_seconds > 0)
        pool_wake(upkeep->pool, &upkeep->expiry);
    pool_wake(upkeep->pool, &upkeep->rereading);
    return upkeep;
}

void upkeep_stop(Upkeep *upkeep)
{
    if (!upkeep)
        return;
    upkeep->expiry_task.canceled = true;
    upkeep->rereading_task.canceled = true;
    pool_finish(upkeep->pool, &upkeep->expiry);
    pool_finish(upkeep->pool, &upkeep->rereading);
    pool_destroy(upkeep->pool);
    mem_free(upkeep);
}
