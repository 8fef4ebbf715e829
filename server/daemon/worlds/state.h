// What the files of this folder share.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/pool.h"
#include "worlds/tickets.h"

typedef LIST_HEAD(WatcherList, Watcher) WatcherList;
typedef struct HeldTicket HeldTicket;
typedef struct QueuedChange QueuedChange;

struct Worlds {
    Store *store;
    size_t cache_bytes;
    SqlListener listener;
    Pool *pool;
    WorkItem follower; // Reads what other daemons have done.

    pthread_mutex_t lock;        // For the rest, and for the worlds and tickets. Nobody waits for SQL under it.
    TAILQ_HEAD(, OpenWorld) all; // The least recently released come first.
    LIST_HEAD(, HeldTicket) tickets;
    uint64_t revocations; // Rises with each notification that may end a ticket.
    bool tickets_in_doubt;
};

struct OpenWorld {
    Worlds *worlds;
    char id[WORLD_ID_LENGTH + 1], name[WORLD_NAME_MOST + 1];
    cJSON *ground;
    EditLog *log;
    pthread_mutex_t append_lock;
    _Atomic int64_t revision; // The log's, without a wait for its indexing.
    atomic_size_t bytes;
    atomic_bool gone;  // It is then out of `all`.
    double retry_time; // The follower's own: after a failure, it leaves the world alone until then.

    // Under the lock of `worlds`.
    TAILQ_ENTRY(OpenWorld) in_all;
    int holders;
    WatcherList watchers;
    int64_t announced; // The highest revision that a notification has named.
    bool in_doubt;     // A notification may have been missed.
    bool reading, writing;
    pthread_cond_t work_ended;
    STAILQ_HEAD(, QueuedChange) queue;
};

// These block.

// Reads the stored revision, as the transaction's first statement; a writing one locks the world. It fails, and retires
// the world, if that has been deleted.
int64_t world_read_revision(OpenWorld *world, Sql *sql);

// Appends some of the stored changes that the log lacks, of which there must be one.
void world_read_changes(OpenWorld *world, Sql *sql);

// Appends a change that has been committed, unless another thread has.
MUST_USE bool world_append(OpenWorld *world, int64_t revision, Bytes change, Error *err);

// Brings the log up to date.
MUST_USE bool world_catch_up(OpenWorld *world, Error *err);

// Ends the tickets that are no longer stored.
MUST_USE bool tickets_recheck(Worlds *worlds, Error *err);

// These are called under the lock.

// Whether the follower has work to do on it. Those who read or write it catch up by themselves.
bool world_is_behind(const OpenWorld *world);

// Clears `reading` or `writing`, and tells those who wait.
void world_end_work(OpenWorld *world, bool *flag, bool succeeded);

// Takes it out of `all` for good. It is freed with its last hold.
void world_retire(OpenWorld *world);

// Ends the ticket that has this id, or all those of the world that has it.
void tickets_end(Worlds *worlds, const char *id);

void tickets_free(Worlds *worlds);

void watchers_add(WatcherList *list, Worlds *worlds, Watcher *watcher);
void watchers_wake(const WatcherList *list);

// The source of whichever world has a name at the time.
WorldSource worlds_by_name(Worlds *worlds);
