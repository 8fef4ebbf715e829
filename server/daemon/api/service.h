// What the files of the HTTP service share.
#pragma once

#include <sys/eventfd.h>

#include "api/api.h"
#include "api/connections.h"
#include "api/waiters.h"

// Where a route's work is done.
typedef enum Lane {
    LANE_INLINE,  // On the HTTP thread: it neither blocks nor computes.
    LANE_STORE,   // It waits for the database or the disk.
    LANE_COMPUTE, // It may take long.
    LANE_COUNT,
} Lane;

typedef struct Metrics Metrics;

struct Api {
    Services services;
    const Listener *listener;
    Buffer kinds; // The reply to /v1/kinds, which never changes.
    Pool *pools[LANE_COUNT];
    Waiters waiters;
    JobWatch *watch;
    Metrics *metrics;
    int wake_event; // An eventfd that wakes the HTTP thread.
    atomic_bool draining;
    atomic_size_t buffered_bytes; // Of requests' bodies.
    atomic_int open_connections;
    atomic_int deferred[LANE_COUNT]; // Requests whose step is running or waiting for its turn.

    // The HTTP thread's own.
    struct MHD_Daemon *daemon;
    Connections connections;
    pthread_t thread;
};

// In a loop that is not its own, libmicrohttpd wakes nobody when another thread resumes or closes a connection.
static inline void api_wake(const Api *api)
{
    eventfd_write(api->wake_event, 1);
}
