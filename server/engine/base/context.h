// What one user of the engine has to itself: its scheduler, memory budget, cache and OpenGL thread.
//
// Each thread works in one context, which the engine's functions find for themselves, as they do the current task.
// Threads that the engine starts are in their starter's. A program that needs just one can stay in the default context.
#pragma once

#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/macros.h"

// Private to compute.c.
typedef struct Scheduler {
    int team_size;
    pthread_mutex_t lock;
    _Atomic(struct Loop *) holder;
    struct Loop *waiting; // By rank.
    atomic_int waiting_count, live_waiting_count;
    double live_ended;
    pthread_cond_t turn_ended;
} Scheduler;

// Private to budget.c.
typedef struct Budget {
    pthread_mutex_t lock;
    pthread_cond_t released;
    atomic_size_t total, reserved;
    atomic_size_t expected, held; // Of cached values: what admitted work is about to hold, and what is held.
} Budget;

// Starts as CONTEXT_INITIALIZER. To end one, call renderer_stop() and context_cache_close() in it.
typedef struct Context {
    Scheduler scheduler;
    Budget budget;
    _Atomic(struct Cache *) cache; // Made on first use.
    struct GlThread *gl_thread;    // NULL unless it is started.
    locale_t locale; // For a host whose own may not be "C": the threads that enter take this for good. Or 0.
} Context;

#define BUDGET_UNLIMITED (SIZE_MAX / 2)

// clang-format off
#define CONTEXT_INITIALIZER {                                                                           \
    .scheduler = {.lock = PTHREAD_MUTEX_INITIALIZER, .turn_ended = PTHREAD_COND_INITIALIZER},          \
    .budget = {.lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER, .total = BUDGET_UNLIMITED}}
// clang-format on

Context *context_current(void);

// Puts the calling thread in `context`. Returns the one that it was in.
Context *context_switch(Context *context);
