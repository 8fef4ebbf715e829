// From a prepared recipe to bytes: the loop over frames and formats that runs and jobs share.
#pragma once

#include <stdatomic.h>

#include "jobs/recipe.h"

typedef struct Production {
    const Recipe *recipe;
    int first_frame, frame_count;

    // Gets each frame's bytes in each format, in order, though not always on the caller's thread. It may take over
    // the buffer. `bytes` is NULL for a file of its own that equals the previous frame's.
    bool (*take)(void *context, size_t format, const Frame *frame, Buffer *bytes, Error *err);
    void *context;

    atomic_int *frames_done; // Or NULL.
    Stats *stats;
} Production;

// Works under the current task. An animation comes with frame 0.
MUST_USE bool produce(const Production *production, Error *err);
