// Finding a daemon, and learning from it which kinds and formats there are.
#pragma once

#include "client/http.h"
#include "client/private_daemon.h"

// Starts as {0}.
typedef struct DaemonClient {
    Http *http;
    cJSON *catalog; // The reply to GET /v1/kinds, once daemon_read_catalog() has fetched it.
    PrivateDaemon own;
} DaemonClient;

// Connects to `url`, else to ISOFORGE_URL, else to where a daemon on this machine listens by default. If nothing or
// some other server answers at that last address and `may_start` is set, it starts a private daemon.
// Call daemon_close() whether or not it succeeds.
MUST_USE bool daemon_connect(DaemonClient *daemon, const char *url, bool may_start, Error *err);
void daemon_close(DaemonClient *daemon);

// Fails unless what answers is isoforge, so that no file is ever uploaded to another server.
MUST_USE bool daemon_check(DaemonClient *daemon, Error *err);

MUST_USE bool daemon_read_catalog(DaemonClient *daemon, Error *err);

// Entries of the catalog. The error lists those that there are.
MUST_USE const cJSON *daemon_kind(const DaemonClient *daemon, const char *name, Error *err);
MUST_USE const cJSON *daemon_format(const DaemonClient *daemon, const char *name, Error *err);

// The JSON Schemas of a kind's parameters, by name.
static inline const cJSON *kind_properties(const cJSON *kind)
{
    return json_get(json_get(kind, "schema"), "properties");
}

static inline bool kind_takes_assets(const cJSON *kind, const char *param)
{
    return json_has_text(json_get(kind_properties(kind), param), "x-type", "assets");
}

// For a parameter of JSON: the members within it that name assets, as keys. Else NULL.
static inline const cJSON *kind_assets_inside(const cJSON *kind, const char *param)
{
    return json_get(json_get(kind_properties(kind), param), "x-assets-inside");
}

static inline bool kind_has_param(const cJSON *kind, const char *param)
{
    return json_get(kind_properties(kind), param);
}

static inline bool kind_is_endless(const cJSON *kind)
{
    return json_get_bool(kind, "endless");
}

static inline bool kind_is_animated(const cJSON *kind)
{
    return json_get_bool(kind, "animated");
}

// A camera either flies through the kind's scenes or orbits them.
static inline bool kind_is_flown(const cJSON *kind)
{
    return json_has_text(kind, "navigation", "fly");
}

static inline bool kind_is_orbited(const cJSON *kind)
{
    return !kind_is_flown(kind);
}
