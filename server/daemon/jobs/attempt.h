// One worker's try at one part of a job, from the lease to the stored result.
#pragma once

#include "base/compute.h"
#include "jobs/queue.h"

typedef struct Attempt {
    Store *store;
    JobPart part;
    double job_seconds; // The limit for the whole job; 0 for none.

    Task task; // Canceling it puts the part back in the queue, if its job goes on.
    atomic_int frames_done;

    // Called, at most once, when all that is left is to wait for the disk or the network.
    void (*computed)(struct Attempt *attempt);
} Attempt;

// Outlasts an outage of the database or the files, and records whatever comes of it.
void attempt_run(Attempt *attempt);
