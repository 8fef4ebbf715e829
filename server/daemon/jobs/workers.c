// The dispatcher claims parts and renews their leases; each part runs in a slot, on a thread of its own.
// schedule.c says which parts run, and the compute scheduler shares out the cores among them.
#include "jobs/workers.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pool.h"
#include "jobs/attempt.h"
#include "jobs/schedule.h"
#include "store/schema.h"

enum { SLOTS = MOST_PARTS_HELD };

// Seconds.
#define USUAL_LEASE 15.0
#define TICK 0.2 // How stale a job's progress can be.
#define SWEEP_PERIOD 600.0
#define FAR_OFF 1e9

typedef enum SlotState { SLOT_FREE, SLOT_COMPUTING, SLOT_SAVING } SlotState;

// Only the dispatcher fills a free slot, so it can read any slot's part without the lock.
typedef struct WorkerSlot {
    Attempt attempt;
    Workers *workers;
    SlotState state;
    WorkItem item;
    double started_at, renewed_at;
    int frames_reported;
} WorkerSlot;

struct Workers {
    Store *store;
    WorkerLimits limits;
    SqlListener listener;
    Pool *slot_threads, *service_threads;
    WorkItem dispatcher, sweeper;
    double next_tick, failed_at, reclaimed_at; // The dispatcher's own.
    bool backing_off;                          // Likewise: a claim has failed since the last tick.
    double next_sweep;

    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    bool parts_wait; // As far as is known. While none do, the queue is left alone, and the cores to the jobs.
    bool changed;    // The queue or the slots have, since the last claim.
    bool claiming, draining;
    WorkerSlot slots[SLOTS];
};

// Under the lock.
static bool may_find_work(const Workers *workers)
{
    return workers->parts_wait && workers->changed && !workers->draining &&
           store_files_health(workers->store) == FILES_UP;
}

// Under the lock.
static void look_for_work(Workers *workers)
{
    workers->changed = true;
    if (may_find_work(workers))
        pool_wake(workers->service_threads, &workers->dispatcher);
}

static void set_state(WorkerSlot *slot, SlotState state)
{
    Workers *workers = slot->workers;
    pthread_mutex_lock(&workers->lock);
    slot->state = state;
    look_for_work(workers);
    if (state == SLOT_FREE)
        pthread_cond_signal(&workers->slot_freed);
    pthread_mutex_unlock(&workers->lock);
}

static void note_computed(Attempt *attempt)
{
    set_state((WorkerSlot *)attempt, SLOT_SAVING);
}

static void work_in_slot(void *context)
{
    WorkerSlot *slot = context;
    compute_in_background();
    attempt_run(&slot->attempt);
    set_state(slot, SLOT_FREE);
}

static void on_notification(void *context, const char *notification)
{
    Workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    if (!notification || strcmp(notification, NOTIFY_WORK) == 0) {
        workers->parts_wait = true;
        look_for_work(workers);
    }
    for (WorkerSlot *slot = workers->slots; notification && slot < workers->slots + SLOTS; slot++)
        if (strcmp(notification, slot->attempt.part.job) == 0)
            slot->attempt.task.canceled = true;
    pthread_mutex_unlock(&workers->lock);
}

// The slots that are computing, in the order in which they started.
typedef struct Computing {
    WorkerSlot *slots[SLOTS];
    RunningPart parts[SLOTS];
    size_t count;
} Computing;

// Under the lock.
static Computing list_computing(Workers *workers)
{
    Computing list = {0};
    double now = clock_now();
    for (WorkerSlot *slot = workers->slots; slot < workers->slots + SLOTS; slot++) {
        if (slot->state != SLOT_COMPUTING)
            continue;
        size_t place = list.count++;
        for (; place > 0 && list.slots[place - 1]->started_at > slot->started_at; place--) {
            list.slots[place] = list.slots[place - 1];
            list.parts[place] = list.parts[place - 1];
        }
        list.slots[place] = slot;
        list.parts[place] = (RunningPart){&slot->attempt.part, now - slot->started_at, slot->attempt.frames_done};
    }
    return list;
}

// A free slot, and what may go in it. Under the lock.
static WorkerSlot *find_room(Workers *workers, ClaimFilter *filter)
{
    Computing computing = list_computing(workers);
    *filter = schedule_filter(computing.parts, computing.count);
    filter->most_crashes = MOST_CRASHES;
    WorkerSlot *free_slot = NULL;
    for (WorkerSlot *slot = workers->slots; slot < workers->slots + SLOTS; slot++) {
        // Parts on their last try never run together, so one that crashes takes no innocent one with it.
        if (slot->state == SLOT_FREE)
            free_slot = slot;
        else if (slot->attempt.part.crashes == MOST_CRASHES - 1)
            filter->most_crashes = MOST_CRASHES - 2;
    }
    return free_slot;
}

static void note_queue_failure(Workers *workers, const Error *err)
{
    if (clock_now() - workers->failed_at > workers->limits.lease_seconds)
        log_line("the queue cannot be used for now: %s", err->detail);
    workers->failed_at = clock_now();
}

// Under the lock, which it lets go while it asks the database. Returns false if that failed.
static bool claim(Workers *workers)
{
    ClaimFilter filter;
    WorkerSlot *slot = find_room(workers, &filter);
    workers->changed = false;
    if (!slot)
        return true;
    JobPart part;
    Error err;
    bool more;
    workers->claiming = true;
    workers->parts_wait = false;
    pthread_mutex_unlock(&workers->lock);
    bool ok = queue_claim(workers->store, &filter, workers->limits.lease_seconds, &part, &more, &err);
    if (!ok)
        note_queue_failure(workers, &err);
    pthread_mutex_lock(&workers->lock);
    workers->claiming = false;
    if (ok && part.job[0]) {
        slot->attempt = (Attempt){.store = workers->store,
                                  .part = part,
                                  .job_seconds = workers->limits.job_seconds,
                                  .computed = note_computed};
        slot->state = SLOT_COMPUTING;
        slot->started_at = slot->renewed_at = clock_now();
        slot->frames_reported = -1; // The first renewal comes soon, in case the job ended just now.
        slot->item = (WorkItem){.finish = work_in_slot, .context = slot};
        pool_finish(workers->slot_threads, &slot->item);
    }
    workers->parts_wait |= !ok || more;
    workers->changed |= !ok || part.job[0];
    return ok;
}

static void renew(Workers *workers, WorkerSlot *slot)
{
    int frames = slot->attempt.frames_done;
    double now = clock_now(), lease = workers->limits.lease_seconds;
    if (now - slot->renewed_at < (frames == slot->frames_reported ? lease / 4 : MIN(TICK, lease / 4) / 2))
        return;
    Error err;
    if (queue_renew(workers->store, &slot->attempt.part, frames, lease, &err)) {
        slot->renewed_at = now;
        slot->frames_reported = frames;
    } else if (err.kind == ERROR_CONFLICT) {
        slot->attempt.task.canceled = true;
    } else {
        note_queue_failure(workers, &err);
    }
}

// After an outage every lease has lapsed through no fault of its holder, who gets a lease's time to renew it.
// A slow database can make this worker's own leases lapse as soon as they are renewed, so it spares them.
static void reclaim(Workers *workers, const bool in_use[SLOTS])
{
    double now = clock_now(), lease = workers->limits.lease_seconds;
    workers->reclaimed_at = now;
    char own[SLOTS * (JOB_ID_LENGTH + 1) + 1] = "";
    for (int i = 0; i < SLOTS; i++)
        if (in_use[i])
            snprintf(own + strlen(own), sizeof own - strlen(own), "%s ", workers->slots[i].attempt.part.lease);
    Error err;
    if (!queue_reclaim(workers->store, now - workers->failed_at > lease ? 0 : -FAR_OFF, own, &err))
        note_queue_failure(workers, &err);
}

// Under the lock, which it lets go while it asks the database.
static void maintain_leases(Workers *workers)
{
    bool in_use[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        in_use[i] = workers->slots[i].state != SLOT_FREE;
    pthread_mutex_unlock(&workers->lock);
    for (int i = 0; i < SLOTS; i++)
        if (in_use[i])
            renew(workers, &workers->slots[i]);
    bool due =
        store_is_shared(workers->store) && clock_now() - workers->reclaimed_at >= workers->limits.lease_seconds / 4;
    if (due)
        reclaim(workers, in_use);
    pthread_mutex_lock(&workers->lock);
    // A claim skips a part that another worker is claiming, and no notification comes if that claim is rolled back.
    workers->changed |= due;
}

// Under the lock, which it lets go while it asks the database.
static void stop_overruns(Workers *workers)
{
    Computing computing = list_computing(workers);
    for (size_t i = 0; i < computing.count; i++) {
        WorkerSlot *slot = computing.slots[i];
        double expected = schedule_overrun(computing.parts, i);
        if (expected == 0 || slot->attempt.task.canceled)
            continue;
        Error err;
        pthread_mutex_unlock(&workers->lock);
        if (!queue_expect(workers->store, &slot->attempt.part, expected, &err))
            note_queue_failure(workers, &err);
        pthread_mutex_lock(&workers->lock);
        if (slot->state == SLOT_COMPUTING) {
            slot->attempt.task.canceled = true;
            log_line("job %s is too long to overtake others, and waits its turn", slot->attempt.part.job);
        }
    }
    // What may overtake changes as the running jobs prove longer.
    workers->changed |= schedule_filter(computing.parts, computing.count).overtakes;
}

static double dispatch(void *context)
{
    Workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    if (clock_now() >= workers->next_tick) {
        maintain_leases(workers);
        stop_overruns(workers);
        workers->next_tick = clock_now() + MIN(TICK, workers->limits.lease_seconds / 4);
        workers->backing_off = false;
    }
    while (may_find_work(workers) && !workers->backing_off && clock_now() < workers->next_tick)
        workers->backing_off = !claim(workers);
    pthread_mutex_unlock(&workers->lock);
    return workers->next_tick;
}

// Removes what workers that died have left, and what could not be removed at the time.
static double sweep(void *context)
{
    Workers *workers = context;
    if (clock_now() >= workers->next_sweep) {
        blobs_sweep(store_blobs(workers->store));
        workers->next_sweep = clock_now() + SWEEP_PERIOD;
    }
    return workers->next_sweep;
}

static void workers_free(Workers *workers)
{
    pool_destroy(workers->service_threads);
    pool_destroy(workers->slot_threads);
    mem_free(workers);
}

Workers *workers_start(Store *store, WorkerLimits limits, Error *err)
{
    Workers *workers = mem_alloc(1, sizeof *workers, err);
    if (!workers)
        return NULL;
    *workers = (Workers){.store = store,
                         .limits = {limits.job_seconds, limits.lease_seconds > 0 ? limits.lease_seconds : USUAL_LEASE},
                         .listener = {.notify = on_notification, .context = workers},
                         .dispatcher = {.turn = dispatch, .context = workers},
                         .sweeper = {.turn = sweep, .context = workers},
                         .failed_at = -INFINITY,
                         .next_sweep = clock_now() + SWEEP_PERIOD,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .slot_freed = PTHREAD_COND_INITIALIZER};
    for (int i = 0; i < SLOTS; i++)
        workers->slots[i].workers = workers;

    // A store that is not shared has no other worker, so whoever holds a lease is dead.
    bool reclaimed = store_is_shared(store) || queue_reclaim(store, FAR_OFF, "", err);
    workers->slot_threads = reclaimed ? pool_create(SLOTS, err) : NULL;
    workers->service_threads = workers->slot_threads ? pool_create(2, err) : NULL;
    if (!workers->service_threads) {
        workers_free(workers);
        return NULL;
    }
    database_listen(store_database(store), &workers->listener);
    on_notification(workers, NOTIFY_WORK);
    pool_wake(workers->service_threads, &workers->sweeper);
    return workers;
}

void workers_drain(Workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->draining = true;
    pthread_mutex_unlock(&workers->lock);
}

// Under the lock.
static bool is_busy(const Workers *workers)
{
    bool busy = workers->claiming;
    for (int i = 0; i < SLOTS; i++)
        busy = busy || workers->slots[i].state != SLOT_FREE;
    return busy;
}

void workers_stop(Workers *workers, double seconds)
{
    if (!workers)
        return;
    double deadline = clock_now() + seconds;
    pthread_mutex_lock(&workers->lock);
    workers->draining = true;
    while (is_busy(workers)) {
        for (int i = 0; i < SLOTS && clock_now() >= deadline; i++)
            workers->slots[i].attempt.task.canceled = true;
        clock_wait_until(&workers->slot_freed, &workers->lock, clock_now() + TICK / 4);
    }
    pthread_mutex_unlock(&workers->lock);

    database_unlisten(store_database(workers->store), &workers->listener);
    pool_finish(workers->service_threads, &workers->dispatcher);
    pool_finish(workers->service_threads, &workers->sweeper);
    workers_free(workers);
}
