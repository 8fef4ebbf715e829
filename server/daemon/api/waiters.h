// Requests that wait for a job to end, without holding a thread. Thread-safe.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/compute.h"
#include "base/pool.h"
#include "jobs/jobs.h"

// Zero-initialise, then fill in the first four.
typedef struct Waiter {
    char job[JOB_ID_LENGTH + 1];
    double deadline;
    const Task *task; // Cancelling it ends the wait.
    WorkItem *item;   // Woken when there is reason to look at the job again.
    bool listed;
    LIST_ENTRY(Waiter) link;
} Waiter;

typedef struct Waiters {
    pthread_mutex_t lock;
    LIST_HEAD(, Waiter) list;
    Pool *pool;
} Waiters;

// Call this before looking at the job, so that no notification is missed.
void waiters_add(Waiters *waiters, Waiter *waiter);
void waiters_remove(Waiters *waiters, Waiter *waiter);

// A JobEnded whose context is the Waiters.
void waiters_notify(void *context, const char *job);

// Wakes those that are cancelled.
void waiters_poll(Waiters *waiters);
