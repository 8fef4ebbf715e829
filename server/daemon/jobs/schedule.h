// Which jobs a daemon computes, from the time that they have been measured to take. Reentrant.
#pragma once

#include "jobs/queue.h"

// A part that is computing. Lists of them are in the order in which they started.
typedef struct RunningPart {
    const JobPart *part;
    double seconds; // Since it started.
    int frames_done;
} RunningPart;

// What may start beside these. Leaves `most_crashes` to the caller.
ClaimFilter schedule_filter(const RunningPart *running, size_t count);

// 0 if running[index] may go on. Else it overtook others and has proved too long for that, and must wait again; the
// result is then the time to expect of its job.
double schedule_overrun(const RunningPart *running, size_t index);
