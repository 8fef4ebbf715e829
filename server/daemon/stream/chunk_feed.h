// Keeps a viewer supplied with the chunks of a world. One thread at a time may use a feed.
#pragma once

#include "kinds/chunk_cache.h"
#include "stream/plan.h"
#include "stream/sender.h"

// Starts as {0}.
typedef struct ChunkFeed {
    Plan plan;
    size_t reserved;         // Of the memory budget, for the plan.
    PreparedScene *prepared; // What the plan was made from.
    uint64_t version;        // Of the subscription that it follows.
    Commit commit;           // The next one.

    // A commit that is open must be finished before the plan can change, as a client cannot unstage a mesh.
    bool open;
    bool indivisible; // It replaces what is shown, so it takes every pending chunk.
    bool has_meshes;
    bool has_built_ahead; // Since the window filled.
} ChunkFeed;

// Does a few milliseconds of what is pending. *due is the clock_now() at which there will be more to do, or INFINITY if
// that waits on the client. After a failure it can be called again.
MUST_USE bool chunk_feed_advance(ChunkFeed *feed, const Subscription *subscription, ChunkCache *cache, Sender *sender,
                                 double *due, Error *err);

void chunk_feed_free(ChunkFeed *feed);
