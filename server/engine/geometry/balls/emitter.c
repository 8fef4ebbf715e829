#include "geometry/balls/emitter.h"

#include "base/compute.h"
#include "geometry/mesh.h"

enum { STEP_PARTICLES = 8192 };

typedef struct Emission {
    const Emitter *emitter;
    double time;
    Particles *out;
} Emission;

static bool emit_step(void *context, Step step)
{
    const Emission *emission = context;
    size_t first = step.index * STEP_PARTICLES, end = MIN(first + STEP_PARTICLES, emission->out->count);
    SIMD(emitter_fill)(emission->emitter, emission->time, first, end, emission->out);
    return true;
}

bool emitter_at(const Emitter *emitter, double time, Particles *out, Error *err)
{
    Box source = box_grow((Box){emitter->position, emitter->position}, emitter->radius);
    *out = (Particles){.count = (size_t)emitter->count, .origin = mesh_origin_for(source)};
    out->positions = mem_alloc(out->count + LANES, 3 * sizeof(float), err);
    out->radii = mem_alloc(out->count + LANES, sizeof(float), err);
    if (out->positions && out->radii &&
        parallel_for(howmany(out->count, STEP_PARTICLES), emit_step, &(Emission){emitter, time, out}, err))
        return true;
    particles_free(out);
    return false;
}
