// From a prepared job spec to files: the loop over frames and formats that runs and jobs share.
#pragma once

#include <stdatomic.h>

#include "formats/encoder.h"
#include "pipeline/job_spec.h"

typedef struct Production {
    JobSpec *spec;
    int first_frame, frame_count;
    Sink sinks[MOST_FORMATS]; // For each of the spec's formats. They are not always called on the caller's thread.
    atomic_int *frames_done;  // Or NULL.
    Stats *stats;
} Production;

// Works under the current task.
MUST_USE bool produce(const Production *production, Error *err);
