// Threads for work that may block or must wait for its time. Thread-safe.
//
// A thread is added whenever the last idle one takes a work item, so a slow work item holds up no other. Spare ones
// end.
#pragma once

#include <sys/queue.h>

#include "base/error.h"

typedef struct Pool Pool;

// Any number of turns and then a finish, never on two threads at once. It stays the caller's. Zero-initialise, then
// set the first three members; work that is done once needs no `turn`.
typedef struct WorkItem {
    double (*turn)(void *context); // Returns the clock_now() of the next turn, or INFINITY to wait for a wake.
    void (*finish)(void *context); // It may free or reuse the work item. Optional.
    void *context;

    TAILQ_ENTRY(WorkItem) in_queue;
    double due;
    bool queued, running, woken, finishing;
} WorkItem;

// Its threads work in the caller's context.
MUST_USE Pool *pool_create(int most_threads, Error *err);

// Waits for the work items, each of which must be on its way to pool_finish(). Accepts NULL.
void pool_destroy(Pool *pool);

// The work item will start a turn after this call.
void pool_wake(Pool *pool, WorkItem *item);

// The work item starts no more turns, and must not be woken again. A turn may call this for its own work item.
void pool_finish(Pool *pool, WorkItem *item);
