// The threads that take jobs from the store and run them. A daemon in the `api` role starts none.
#pragma once

#include "store/store.h"

typedef struct Workers Workers;

typedef struct WorkerLimits {
    double job_seconds;   // The longest that one job may run; 0 for no limit.
    double lease_seconds; // How long a silent worker keeps its work before another takes it; 0 for 15.
} WorkerLimits;

MUST_USE Workers *workers_start(Store *store, WorkerLimits limits, Error *err);

// Takes no more work, and returns at once. Accepts NULL.
void workers_drain(Workers *workers);

// Drains, gives what is running up to `seconds` to finish, puts the rest back in the queue, and frees the workers.
// Accepts NULL.
void workers_stop(Workers *workers, double seconds);
