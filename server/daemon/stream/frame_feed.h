// Keeps a viewer supplied with whole frames, the newest only. One thread at a time may use a feed.
#pragma once

#include "stream/sender.h"

// What a frame depends on, besides its scene.
typedef struct Shot {
    double time;
    Vec3 drift;
    Camera camera;
    int width, height;
} Shot;

// Starts as {0}.
typedef struct FrameFeed {
    Show *show; // That of the last frame.
    Shot shot;
    double next_frame; // The clock_now() before which `fps` allows no other.
    uint64_t revision; // Of the wish that the last commit answered.

    bool has_mesh; // The client holds one.
    Place place;

    bool owes_commit; // A frame has been sent without one.
    Commit commit;
    Place dropped;
} FrameFeed;

// Sends a frame if one is owed. *due is the clock_now() at which there may be more to do, or INFINITY if that waits on
// the client. After a failure it can be called again.
MUST_USE bool frame_feed_advance(FrameFeed *feed, const Wish *wish, Sender *sender, double *due, Error *err);

void frame_feed_free(FrameFeed *feed);
