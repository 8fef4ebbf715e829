// Finding a daemon, and learning from it which kinds and formats there are.
#pragma once

#include "client/http.h"
#include "client/private_daemon.h"

// Starts as {0}.
typedef struct Daemon {
    Http *http;
    cJSON *catalog; // The reply to GET /v1/kinds, once daemon_read_catalog() has fetched it.
    PrivateDaemon own;
} Daemon;

// Connects to `url`, else to ISOFORGE_URL, else to where a daemon on this machine listens by default. If nothing or
// some other server answers at that last address and `may_start` is set, it starts a private daemon.
// Call daemon_close() whether or not it succeeds.
MUST_USE bool daemon_connect(Daemon *daemon, const char *url, bool may_start, Error *err);
void daemon_close(Daemon *daemon);

// Fails unless what answers is isoforge, so that no file is ever uploaded to a stranger.
MUST_USE bool daemon_check(Daemon *daemon, Error *err);

MUST_USE bool daemon_read_catalog(Daemon *daemon, Error *err);

// Entries of the catalog. The error lists those that there are.
MUST_USE const cJSON *daemon_kind(const Daemon *daemon, const char *name, Error *err);
MUST_USE const cJSON *daemon_format(const Daemon *daemon, const char *name, Error *err);

// The JSON Schemas of a kind's parameters, by name.
static inline const cJSON *kind_properties(const cJSON *kind)
{
    return json_get(json_get(kind, "schema"), "properties");
}

static inline bool kind_takes_assets(const cJSON *kind, const char *param)
{
    return json_has_text(json_get(kind_properties(kind), param), "x-type", "assets");
}
