// Tracing on the processor: each worker sweeps one bin at a time, whose pixels and balls then stay in its cache.
#include "base/compute.h"
#include "render/balls/tracer.h"

// A round costs little here, and short lists make each ray cheaper.
#define NATIVE_ROUNDS ((RoundLimits){.per_tile = 8, .growth = 2})

typedef struct TraceWorker {
    BinSweep sweep;
    TraceScratch scratch;
} TraceWorker;

typedef struct NativeTracer {
    const RayCast *cast;
    TraceWorker *workers;
} NativeTracer;

static bool sweep_bin(void *context, Step step)
{
    const NativeTracer *tracer = context;
    TraceWorker *worker = &tracer->workers[step.worker];
    BinSweep *sweep = &worker->sweep;
    if (!sweep_begin(sweep, tracer->cast, (int)step.index, step.err))
        return false;
    while (task_continue(step.err) && sweep_next_round(sweep, NATIVE_ROUNDS, step.err)) {
        if (!sweep->active)
            return true;
        EACH_BIT (tile, sweep->active) {
            if (!WIDEST(trace_tile)(sweep, (int)tile, &worker->scratch, step.err))
                return false;
        }
    }
    return false;
}

bool trace_natively(const RayCast *cast, Error *err)
{
    int count = compute_workers();
    NativeTracer tracer = {cast, mem_alloc_zeroed((size_t)count, sizeof(TraceWorker), err)};
    if (!tracer.workers)
        return false;
    bool traced = parallel_for((size_t)cast->bins.count, sweep_bin, &tracer, err);
    for (int i = 0; i < count; i++) {
        sweep_free(&tracer.workers[i].sweep);
        scratch_free(&tracer.workers[i].scratch);
    }
    mem_free(tracer.workers);
    return traced;
}
