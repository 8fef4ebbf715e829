// The stored worlds that this daemon has in memory. All who use a world share one copy of it, which follows the changes
// that any daemon makes. Thread-safe; a call may block unless it is called quick.
#pragma once

#include <sys/queue.h>

#include "store/store.h"

enum { WORLD_NAME_MOST = 64, WORLD_ID_LENGTH = 24 };

typedef struct Worlds Worlds;
typedef struct OpenWorld OpenWorld;

// From then on assets_source() finds worlds too. Worlds that nobody holds are kept up to `cache_bytes`.
MUST_USE Worlds *worlds_start(Store *store, size_t cache_bytes, Error *err);

// Every world and ticket must have been released. Accepts NULL.
void worlds_stop(Worlds *worlds);

// Holds the world that has this name now, with every change that has been acknowledged. Heeds the current task.
MUST_USE OpenWorld *world_open(Worlds *worlds, const char *name, Error *err);

// Quick. Both accept NULL.
OpenWorld *world_retain(OpenWorld *world);
void world_release(OpenWorld *world);

// Quick.
const char *world_name(const OpenWorld *world);
int64_t world_revision(const OpenWorld *world);

// Quick: fails with ERROR_NOT_FOUND once the world has been deleted, even if another has taken its name.
MUST_USE bool world_check(const OpenWorld *world, Error *err);

// The stored assets and this one world, for scenes that do not outlive the hold on it. Getting the world from it is
// quick and does not ask the database. A scene that names no `revision` gets world_revision().
AssetSource world_source(OpenWorld *world);

// Set the first two members. `wake` is called on any thread under a lock: it must be quick, and call nothing here.
typedef struct Watcher {
    void (*wake)(void *context);
    void *context;

    Worlds *worlds; // NULL while it watches nothing.
    LIST_ENTRY(Watcher) in_list;
} Watcher;

// Quick: wakes the watcher after world_revision() has risen, and after world_check() has begun to fail. To miss
// nothing, watch first and look afterwards. Stop the watcher before releasing the world.
void world_watch(OpenWorld *world, Watcher *watcher);

// Quick. No call is under way or made once this returns. Accepts one that watches nothing.
void watcher_stop(Watcher *watcher);
