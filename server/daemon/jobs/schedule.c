// Two jobs compute at a time, oldest first. A short job may overtake the queue and run beside them, but nothing tells
// how long a job is until it runs: two requests of equal size can differ a millionfold. So, as in a multilevel feedback
// queue, a new job is taken to be short and is tried. If it proves otherwise it is stopped, and what was learned keeps
// it in the queue until its turn, or until those ahead of it have proved longer still.
#include "jobs/schedule.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    IN_ORDER = 2,     // Jobs that need no reason to run.
    SHORTER_BY = 8,   // A job overtakes only those that are this many times as long.
    LIGHTER_BY = 4,   // Or, before their length is known, this many times as heavy.
    OVERRUN_GROWS = 4 // A stopped job is expected to take this many times what it showed, so it is seldom tried again.
};

// Any job may take this long beside longer ones.
#define SHORT_SECONDS 0.5

// A job of the same weight as a running one is most likely from the same batch, so it is tried only once that has run
// for this long. A batch then loses little to trials, and nothing if its jobs are shorter.
#define LOOKALIKE_SECONDS 4.0

static double measured_seconds(const RunningPart *running)
{
    return running->part->job_seconds + running->seconds;
}

// Of the whole job, by its pace. The frame in hand counts as done, so this errs on the short side.
static double expected_seconds(const RunningPart *running)
{
    int done = running->part->job_frames_done + running->frames_done, frames = running->part->job_frames;
    return measured_seconds(running) * (done > 0 ? (double)frames / MIN(done + 1, frames) : 1);
}

static double shortest_of(const RunningPart *running, size_t count)
{
    double shortest = INFINITY;
    for (size_t i = 0; i < count; i++)
        shortest = fmin(shortest, expected_seconds(&running[i]));
    return shortest;
}

// How long a job may take that starts after these.
static double allowance_after(const RunningPart *running, size_t count)
{
    return count < IN_ORDER ? INFINITY : fmax(SHORT_SECONDS, shortest_of(running, count) / SHORTER_BY);
}

ClaimFilter schedule_filter(const RunningPart *running, size_t count)
{
    assert(count <= MOST_PARTS_HELD);
    ClaimFilter filter = {.overtakes = count >= IN_ORDER, .most_seconds = allowance_after(running, count)};
    int64_t lightest = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const JobPart *part = running[i].part;
        lightest = MIN(lightest, part->weight);
        size_t length = strlen(filter.excluded);
        length += snprintf(filter.excluded + length, sizeof filter.excluded - length, " %s ", part->job);
        if (measured_seconds(&running[i]) < LOOKALIKE_SECONDS)
            snprintf(filter.excluded + length, sizeof filter.excluded - length, "%" PRId64 " ", part->weight);
    }
    filter.most_weight = shortest_of(running, count) < SHORT_SECONDS ? lightest / LIGHTER_BY - 1 : INT64_MAX;
    return filter;
}

// The pace of a part's first moments says little, as they hold its set-up.
double schedule_overrun(const RunningPart *running, size_t index)
{
    double expected = expected_seconds(&running[index]);
    bool overran = running[index].seconds > SHORT_SECONDS && expected > allowance_after(running, index);
    return overran ? OVERRUN_GROWS * expected : 0;
}
