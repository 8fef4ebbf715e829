// The keeper claims parts and renews their leases; each part runs in a slot, on a thread of its own.
//
// Two jobs compute at once, oldest first. Beyond those, a job starts only if it is much lighter than all that are
// computing, so a small job never waits for long ones. The compute scheduler shares out the cores among them.
#include "jobs/workers.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pool.h"
#include "jobs/attempt.h"
#include "store/internal.h"
#include "store/schema.h"

enum { SLOTS = 8, LIGHTER_BY = 4 };

// Seconds.
#define USUAL_LEASE 15.0
#define TICK 0.2 // How stale a job's progress can be.
#define SWEEP_PERIOD 600.0
#define FAR_OFF 1e9

typedef enum SlotState { SLOT_FREE, SLOT_COMPUTING, SLOT_SAVING } SlotState;

// Only the keeper fills a free slot, so it can read any slot's part without the lock.
typedef struct Slot {
    Attempt attempt;
    Workers *workers;
    SlotState state;
    WorkItem item;
    double renewed_at;
    int frames_reported;
} Slot;

struct Workers {
    Store *store;
    WorkerLimits limits;
    SqlListener listener;
    Pool *slot_threads, *upkeep_threads;
    WorkItem keeper, sweeper;
    double next_tick, troubled_at, reclaimed_at; // The keeper's own.
    bool resting;                                // Likewise: a claim has failed since the last tick.
    double next_sweep;

    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    bool parts_wait; // As far as is known. While none do, the queue is left alone, and the cores to the jobs.
    bool changed;    // The queue or the slots have, since the last claim.
    bool claiming, draining;
    Slot slots[SLOTS];
};

// Under the lock.
static bool may_find_work(const Workers *workers)
{
    return workers->parts_wait && workers->changed && !workers->draining;
}

// Under the lock.
static void look_for_work(Workers *workers)
{
    workers->changed = true;
    if (may_find_work(workers))
        pool_wake(workers->upkeep_threads, &workers->keeper);
}

static void set_state(Slot *slot, SlotState state)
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
    set_state((Slot *)attempt, SLOT_SAVING);
}

static void work_in_slot(void *context)
{
    Slot *slot = context;
    compute_in_background();
    attempt_run(&slot->attempt);
    set_state(slot, SLOT_FREE);
}

static void hear(void *context, const char *news)
{
    Workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    if (!news || strcmp(news, NEWS_OF_WORK) == 0) {
        workers->parts_wait = true;
        look_for_work(workers);
    }
    for (Slot *slot = workers->slots; news && slot < workers->slots + SLOTS; slot++)
        if (strcmp(news, slot->attempt.part.job) == 0)
            slot->attempt.task.canceled = true;
    pthread_mutex_unlock(&workers->lock);
}

// A free slot, and what may go in it. Under the lock.
static Slot *find_room(Workers *workers, Appetite *appetite)
{
    *appetite = (Appetite){.most_weight = INT64_MAX, .most_crashes = MOST_CRASHES};
    Slot *free_slot = NULL;
    int64_t lightest = INT64_MAX;
    for (Slot *slot = workers->slots; slot < workers->slots + SLOTS; slot++) {
        const Part *part = &slot->attempt.part;
        if (slot->state == SLOT_FREE) {
            free_slot = slot;
            continue;
        }
        // Parts on their last try never run together, so one that crashes takes no innocent one with it.
        if (part->crashes == MOST_CRASHES - 1)
            appetite->most_crashes = MOST_CRASHES - 2;
        if (slot->state != SLOT_COMPUTING)
            continue;
        lightest = MIN(lightest, part->weight);
        if (appetite->other_than[0])
            appetite->most_weight = lightest / LIGHTER_BY - 1;
        memcpy(appetite->other_than, part->job, sizeof part->job);
    }
    return free_slot;
}

static void note_trouble(Workers *workers, const Error *err)
{
    if (clock_now() - workers->troubled_at > workers->limits.lease_seconds)
        log_line("the queue cannot be used for now: %s", err->detail);
    workers->troubled_at = clock_now();
}

// Under the lock, which it lets go while it asks the database. Returns false if that failed.
static bool claim(Workers *workers)
{
    Appetite appetite;
    Slot *slot = find_room(workers, &appetite);
    workers->changed = false;
    if (!slot)
        return true;
    Part part;
    Error err;
    bool more;
    workers->claiming = true;
    workers->parts_wait = false;
    pthread_mutex_unlock(&workers->lock);
    bool ok = queue_claim(workers->store, &appetite, workers->limits.lease_seconds, &part, &more, &err);
    if (!ok)
        note_trouble(workers, &err);
    pthread_mutex_lock(&workers->lock);
    workers->claiming = false;
    if (ok && part.job[0]) {
        slot->attempt = (Attempt){.store = workers->store,
                                  .part = part,
                                  .job_seconds = workers->limits.job_seconds,
                                  .computed = note_computed};
        slot->state = SLOT_COMPUTING;
        slot->renewed_at = clock_now();
        slot->frames_reported = -1; // The first renewal comes soon, in case the job ended just now.
        slot->item = (WorkItem){.finish = work_in_slot, .context = slot};
        pool_finish(workers->slot_threads, &slot->item);
    }
    workers->parts_wait |= !ok || more;
    workers->changed |= !ok || part.job[0];
    return ok;
}

static void renew(Workers *workers, Slot *slot)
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
        note_trouble(workers, &err);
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
    if (!queue_reclaim(workers->store, now - workers->troubled_at > lease ? 0 : -FAR_OFF, own, &err))
        note_trouble(workers, &err);
}

// Under the lock, which it lets go while it asks the database.
static void tend_leases(Workers *workers)
{
    bool in_use[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        in_use[i] = workers->slots[i].state != SLOT_FREE;
    pthread_mutex_unlock(&workers->lock);
    for (int i = 0; i < SLOTS; i++)
        if (in_use[i])
            renew(workers, &workers->slots[i]);
    bool due = workers->store->shared && clock_now() - workers->reclaimed_at >= workers->limits.lease_seconds / 4;
    if (due)
        reclaim(workers, in_use);
    pthread_mutex_lock(&workers->lock);
    // A claim skips a part that another worker is claiming, and no news comes if that claim is rolled back.
    workers->changed |= due;
}

static double keep(void *context)
{
    Workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    if (clock_now() >= workers->next_tick) {
        tend_leases(workers);
        workers->next_tick = clock_now() + MIN(TICK, workers->limits.lease_seconds / 4);
        workers->resting = false;
    }
    while (may_find_work(workers) && !workers->resting && clock_now() < workers->next_tick)
        workers->resting = !claim(workers);
    pthread_mutex_unlock(&workers->lock);
    return workers->next_tick;
}

// Removes what workers that died have left, and what could not be removed at the time.
static double sweep(void *context)
{
    Workers *workers = context;
    if (clock_now() >= workers->next_sweep) {
        blobs_sweep(workers->store);
        workers->next_sweep = clock_now() + SWEEP_PERIOD;
    }
    return workers->next_sweep;
}

static void workers_free(Workers *workers)
{
    pool_destroy(workers->upkeep_threads);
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
                         .listener = {.hear = hear, .context = workers},
                         .keeper = {.turn = keep, .context = workers},
                         .sweeper = {.turn = sweep, .context = workers},
                         .troubled_at = -INFINITY,
                         .next_sweep = clock_now() + SWEEP_PERIOD,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .slot_freed = PTHREAD_COND_INITIALIZER};
    for (int i = 0; i < SLOTS; i++)
        workers->slots[i].workers = workers;

    // A store that is not shared has no other worker, so whoever holds a lease is dead.
    if (!(store->shared || queue_reclaim(store, FAR_OFF, "", err)) ||
        !(workers->slot_threads = pool_create(SLOTS, err)) || !(workers->upkeep_threads = pool_create(2, err))) {
        workers_free(workers);
        return NULL;
    }
    database_listen(store->database, &workers->listener);
    hear(workers, NEWS_OF_WORK);
    pool_wake(workers->upkeep_threads, &workers->sweeper);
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

    database_unlisten(workers->store->database, &workers->listener);
    pool_finish(workers->upkeep_threads, &workers->keeper);
    pool_finish(workers->upkeep_threads, &workers->sweeper);
    workers_free(workers);
}
