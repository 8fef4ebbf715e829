// The compute scheduler.
//
// Any thread may call parallel_for(), but in each context one team computes at a time, since teams that share cores
// slow each other far more than taking turns does. Between steps a team stops for a cancelled task and gives way to a
// waiting one. Live work takes the cores at once but cannot starve batch work, and a fresh task goes before one that
// has computed for long. A step that runs on past its turn loses the cores too.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

// One piece of work, as the scheduler sees it. Zero-initialise, then set what applies.
typedef struct Task {
    atomic_bool canceled; // Any thread may set it.
    bool live;            // Someone is watching a stream.
    double deadline;      // The clock_now() at which the task fails; 0 for none.
    double computed;      // Seconds spent computing. The scheduler's own.
} Task;

// Makes `task` the calling thread's current one, or none for NULL. Returns the previous one.
Task *task_switch(Task *task);

// False once the current task is cancelled or past its deadline. For long loops, and for long steps, which also
// pause here while urgent work has taken the cores from them.
MUST_USE bool task_continue(Error *err);

// Waits on `condition`, whose `lock` the caller holds, until the clock_now() `until` at the latest. It wakes early to
// see whether the current task goes on, so call it in a loop.
MUST_USE bool task_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double until, Error *err);

typedef struct Step {
    size_t index;
    int worker; // Below compute_threads(). No two steps of one loop run at once with the same worker.
    Error *err;
} Step;

typedef bool StepFunction(void *context, Step step);

// Runs `function` for each index below `count`, starting them in order. A step should take from about 20 µs to
// 2 ms, or else call task_continue() that often. Stops at the first failure. Called from inside a step, it runs on the
// calling thread alone, as worker 0.
MUST_USE bool parallel_for(size_t count, StepFunction *function, void *context, Error *err);

// The size of the current context's team. Set it only while nothing computes; it starts as the number of processors.
void compute_set_threads(int threads);
int compute_threads(void);

// How many workers a parallel_for() called from here has: the team, or 1 inside a step.
int compute_workers(void);

// For a thread that runs stored jobs: it, and the threads that it starts, give way at once to others that wake.
void compute_in_background(void);
