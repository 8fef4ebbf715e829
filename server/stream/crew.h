// The threads that do the streams' work, a short turn at a time. Thread-safe.
//
// A thread is added whenever the last idle one takes a turn, so a slow turn holds up no other routine.
#pragma once

#include <sys/queue.h>

#include "base/error.h"

typedef struct Crew Crew;

// Work that recurs. It never runs on two threads at once. Zero-initialise, then set the first three members.
typedef struct Routine {
    double (*run)(void *context); // Returns the clock_now() at which to run again, or INFINITY to wait for a wake.
    void (*end)(void *context);   // The last call; it may free the routine.
    void *context;

    TAILQ_ENTRY(Routine) in_queue;
    double due;
    bool queued, running, woken, ending;
} Routine;

MUST_USE Crew *crew_start(Error *err);

// Every routine must have been given to crew_end(); waits for their ends. Accepts NULL.
void crew_stop(Crew *crew);

// The routine will start a turn after this call.
void crew_wake(Crew *crew, Routine *routine);

// The caller must not touch the routine again.
void crew_end(Crew *crew, Routine *routine);
