// The HTTP service. One thread moves every connection's bytes; whatever may block or compute is handed to others.
#pragma once

#include "api/listener.h"
#include "api/settings.h"
#include "store/assets.h"
#include "stream/stream.h"
#include "worlds/tickets.h"

typedef struct Api Api;

// All of these must outlive the service.
typedef struct Services {
    const Settings *settings;
    const char *token; // Empty if none is needed.
    Store *store;
    Worlds *worlds;
    Streams *streams; // NULL on a worker.
} Services;

// The listener must outlive the service too.
MUST_USE Api *api_start(Services services, const Listener *listener, Error *err);

// Takes no more requests, gives those under way up to `seconds` to finish, and cancels the rest. Accepts NULL.
void api_drain(Api *api, double seconds);

// Call it after api_drain() and streams_stop(). Accepts NULL.
void api_stop(Api *api);
