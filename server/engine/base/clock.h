// The monotonic clock, in seconds.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

static inline double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double clock_milliseconds_since(double start)
{
    return 1000 * (clock_now() - start);
}

// Waits on a condition until clock_now() reaches `deadline`; false if it did.
static inline bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline)
{
    time_t seconds = (time_t)deadline;
    struct timespec until = {seconds, (long)((deadline - (double)seconds) * 1e9)};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}
