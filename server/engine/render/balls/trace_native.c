// Tracing on the processor: each worker sweeps one bin at a time, whose pixels and balls then stay in its cache.
#include "base/compute.h"
#include "render/balls/tracer.h"

// A round costs little here, and short lists make each ray cheaper.
#define NATIVE_PACE ((Pace){.per_tile = 8, .growth = 2})

typedef struct Worker {
    Sweep sweep;
    Workspace workspace;
} Worker;

typedef struct Team {
    const Cast *cast;
    Worker *workers;
} Team;

static bool sweep_bin(void *context, Step step)
{
    const Team *team = context;
    Worker *worker = &team->workers[step.worker];
    Sweep *sweep = &worker->sweep;
    if (!sweep_begin(sweep, team->cast, (int)step.index, step.err))
        return false;
    while (task_continue(step.err) && sweep_deal(sweep, NATIVE_PACE, step.err)) {
        if (!sweep->dealt)
            return true;
        EACH_BIT (tile, sweep->dealt) {
            if (!SIMD(trace_tile)(sweep, (int)tile, &worker->workspace, step.err))
                return false;
        }
    }
    return false;
}

bool trace_natively(const Cast *cast, Error *err)
{
    int count = compute_workers();
    Team team = {cast, mem_alloc_zeroed((size_t)count, sizeof(Worker), err)};
    if (!team.workers)
        return false;
    bool traced = parallel_for((size_t)cast->bins.count, sweep_bin, &team, err);
    for (int i = 0; i < count; i++) {
        sweep_free(&team.workers[i].sweep);
        workspace_free(&team.workers[i].workspace);
    }
    mem_free(team.workers);
    return traced;
}
