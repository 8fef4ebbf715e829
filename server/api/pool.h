// Threads for work that may block, started on demand and ended when idle. Thread-safe.
#pragma once

#include "base/error.h"

typedef struct Pool Pool;

// Stays the caller's, and must live until `run` is called.
typedef struct Errand {
    void (*run)(void *context);
    void *context;
    struct Errand *next;
} Errand;

MUST_USE Pool *pool_create(int most_threads, Error *err);

// Finishes every errand first. Accepts NULL.
void pool_destroy(Pool *pool);

// Fails only if there is no thread and none can be started.
MUST_USE bool pool_submit(Pool *pool, Errand *errand, Error *err);
