// Threads for work that may block or must wait for its time. Thread-safe.
//
// A thread is added whenever the last idle one takes an errand, so a slow errand holds up no other. Spare ones end.
#pragma once

#include <sys/queue.h>

#include "base/error.h"

typedef struct Pool Pool;

// Any number of turns and then a finish, never on two threads at once. It stays the caller's. Zero-initialise, then
// set the first three members; work that is done once needs no `turn`.
typedef struct Errand {
    double (*turn)(void *context); // Returns the clock_now() of the next turn, or INFINITY to wait for a wake.
    void (*finish)(void *context); // It may free or reuse the errand. Optional.
    void *context;

    TAILQ_ENTRY(Errand) in_queue;
    double due;
    bool queued, running, woken, finishing;
} Errand;

MUST_USE Pool *pool_create(int most_threads, Error *err);

// Waits for the errands, each of which must be on its way to pool_finish(). Accepts NULL.
void pool_destroy(Pool *pool);

// The errand will start a turn after this call.
void pool_wake(Pool *pool, Errand *errand);

// The errand starts no more turns, and must not be woken again. A turn may call this for its own errand.
void pool_finish(Pool *pool, Errand *errand);
