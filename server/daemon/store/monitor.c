#include "store/monitor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compute.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/pool.h"

#define PROBE_SECONDS 1.0

struct Monitor {
    Database *database;
    Files *files;
    int folder;
    char marker[32]; // Its key, and its content too.
    _Atomic FilesHealth health;
    atomic_uint_least64_t outages;

    Pool *pool;
    WorkItem prober;
    Task task;
};

static bool read_marker(const Monitor *monitor, Error *err)
{
    Files *files = monitor->files;
    size_t size = strlen(monitor->marker);
    if (files->open) {
        int descriptor = files->open(files, monitor->marker, size, err);
        if (descriptor >= 0)
            close(descriptor);
        return descriptor >= 0;
    }
    Spool *spool = spool_open(monitor->folder, false, err);
    bool ok = spool && files->get(files, monitor->marker, 0, size, spool, err);
    spool_close(spool);
    return ok;
}

static bool write_marker(const Monitor *monitor, Error *err)
{
    Spool *spool = spool_open(monitor->folder, false, err);
    bool ok = spool && spool_write(spool, (Bytes){(const uint8_t *)monitor->marker, strlen(monitor->marker)}, err) &&
              monitor->files->put(monitor->files, monitor->marker, spool->descriptor, spool->size, err);
    spool_close(spool);
    return ok;
}

static bool mark_new_store(const Monitor *monitor, Error *err)
{
    if (!write_marker(monitor, err))
        return false;
    Sql sql = sql_begin(monitor->database, SQL_EXCLUSIVE, err);
    sql_run(&sql, "UPDATE store SET marked = 1");
    return sql_end(&sql);
}

static bool expect_marker(const Monitor *monitor, Error *err)
{
    if (read_marker(monitor, err))
        return true;
    if (err->kind == ERROR_NOT_FOUND)
        error_set(err, ERROR_CONFLICT, "these are not the files of this database; check --files (%s)", err->detail);
    return false;
}

// What a failure says of the files as a whole.
static FilesHealth health_after(const Error *err)
{
    if (err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_FORBIDDEN)
        return FILES_REFUSED;
    return err->kind == ERROR_UNAVAILABLE ? FILES_DOWN : FILES_UP;
}

static void set_health(Monitor *monitor, FilesHealth health, const Error *cause)
{
    if (atomic_exchange(&monitor->health, health) == health)
        return;
    if (health == FILES_UP) {
        log_line("the files can be used again");
        database_notify_listeners(monitor->database, NOTIFY_WORK);
    } else {
        log_line("the files cannot be used, and no job starts here until they can: %s", cause->detail);
    }
}

// A failure of another sort, such as a full disk, ends the probing too: jobs should fail with that cause.
static double probe(void *context)
{
    Monitor *monitor = context;
    if (monitor->health == FILES_UP)
        return INFINITY;
    Error err;
    Task *outer = task_switch(&monitor->task);
    bool usable = read_marker(monitor, &err) && write_marker(monitor, &err);
    task_switch(outer);
    if (monitor->task.canceled)
        return INFINITY;
    set_health(monitor, usable ? FILES_UP : health_after(&err), &err);
    return clock_now() + PROBE_SECONDS;
}

Monitor *monitor_start(Database *database, Files *files, int folder, const StoreIdentity *identity, Error *err)
{
    Monitor *monitor = mem_alloc(1, sizeof *monitor, err);
    if (!monitor)
        return NULL;
    *monitor = (Monitor){
        .database = database, .files = files, .folder = folder, .prober = {.turn = probe, .context = monitor}};
    snprintf(monitor->marker, sizeof monitor->marker, "store-%s", identity->id);
    if (identity->marked ? expect_marker(monitor, err) : mark_new_store(monitor, err))
        monitor->pool = pool_create(1, err);
    if (monitor->pool)
        return monitor;
    mem_free(monitor);
    return NULL;
}

void monitor_stop(Monitor *monitor)
{
    if (!monitor)
        return;
    monitor->task.canceled = true;
    pool_finish(monitor->pool, &monitor->prober);
    pool_destroy(monitor->pool);
    mem_free(monitor);
}

bool monitor_note_failure(Monitor *monitor, bool reading, Error *err)
{
    // To keys that may not list the bucket, S3 reports a missing object as AccessDenied.
    if (reading && err->kind == ERROR_FORBIDDEN && read_marker(monitor, &(Error){0}))
        return error_set(err, ERROR_NOT_FOUND, "%s", err->detail);
    FilesHealth health = health_after(err);
    if (health == FILES_UP)
        return false;
    monitor->outages++;
    set_health(monitor, health, err);
    pool_wake(monitor->pool, &monitor->prober);
    err->kind = ERROR_UNAVAILABLE;
    return false;
}

FilesHealth monitor_health(const Monitor *monitor)
{
    return monitor->health;
}

uint64_t monitor_outages(const Monitor *monitor)
{
    return monitor->outages;
}
