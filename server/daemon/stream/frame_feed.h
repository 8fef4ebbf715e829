// Keeps a viewer supplied with whole frames, the newest only. One thread at a time may use a feed.
#pragma once

#include "stream/sender.h"

// What a frame depends on, besides its scene.
typedef struct FrameKey {
    double time;
    Vec3 drift;
    Camera camera;
    int width, height;
} FrameKey;

// Starts as {0}.
typedef struct FrameFeed {
    PreparedScene *prepared; // That of the last frame.
    FrameKey key;
    Notes notes;
    CacheEntry *surface; // What its picture was drawn from, held for as long as the camera keeps moving.
    double next_frame;   // The clock_now() before which `fps` allows no other.
    uint64_t version;    // Of the subscription that the last commit answered.

    bool has_mesh; // The client holds one.
    ChunkId place;

    bool needs_commit; // A frame has been sent without one.
    Commit commit;
    ChunkId dropped;
} FrameFeed;

// Sends a frame if one is due. *due is the clock_now() at which there may be more to do, or INFINITY if that waits on
// the client. After a failure it can be called again.
MUST_USE bool frame_feed_advance(FrameFeed *feed, const Subscription *subscription, Sender *sender, double *due,
                                 Error *err);

void frame_feed_free(FrameFeed *feed);
