#include "geometry/morph/tween.h"

#include "base/compute.h"
#include "geometry/morph/tween_kernels.h"

// In units.
#define KNOT_CENSUS_RANGE 32.0
#define MELDING 3.0
// Bodies that differ by less than this get that much less softening and help from their skeletons, so that a body
// morphed into itself stays as it is.
#define FULLY_UNLIKE 4.0

#define LINEAR_GROWTH 3.0 // The greatest ratio of sizes at which a morph keeps an even pace.

typedef struct Work {
    Tween tween;
    CensusScale knot_scale;
    Census *knot_censuses, *censuses; // For each worker.
    float *scratch;
    size_t scratch_size; // For each worker.
} Work;

static bool blend_knots(void *context, Step step)
{
    Work *work = context;
    const Flow *flow = &work->tween.flow;
    SIMD(tween_blend_knots)(&work->tween, (int)step.index);
    for (int y = 0; y < flow->knots[1]; y++) {
        const float *depths = flow_row(flow, KNOT_DEPTH, y, (int)step.index);
        SIMD(census_count)(&work->knot_censuses[step.worker], work->knot_scale, depths, (size_t)flow->knots[0]);
    }
    return true;
}

static bool blend_slab(void *context, Step step)
{
    SIMD(tween_blend_slab)(&((Work *)context)->tween, (int)step.index);
    return true;
}

static bool finish_plane(void *context, Step step)
{
    Work *work = context;
    const Grid *out = work->tween.out;
    int z = (int)step.index;
    SIMD(tween_finish_plane)(&work->tween, z, work->scratch + (size_t)step.worker * work->scratch_size);
    SIMD(census_count)(&work->censuses[step.worker], FINE_CENSUS, grid_at(out, 0, 0, z), (size_t)grid_stride(out, 2));
    return true;
}

static bool work_alloc(Work *work, Error *err)
{
    Tween *tween = &work->tween;
    int padded[3];
    for (int axis = 0; axis < 3; axis++)
        padded[axis] = (tween->flow.knots[axis] - 1) * KNOT_SPACING;
    size_t workers = (size_t)compute_workers();
    work->scratch_size = 3 * (size_t)padded[0] * (size_t)padded[1];
    return grid_alloc(padded, false, &tween->blend, err) &&
           grid_alloc(tween->depths[0]->samples, false, tween->out, err) &&
           (work->knot_censuses = mem_alloc_zeroed(workers, sizeof(Census), err)) &&
           (work->censuses = mem_alloc_zeroed(workers, sizeof(Census), err)) &&
           (work->scratch = mem_alloc(workers * work->scratch_size, sizeof(float), err));
}

static void work_free(Work *work)
{
    grid_free(&work->tween.blend);
    mem_free(work->tween.flow.rows);
    mem_free(work->tween.capsules);
    mem_free(work->knot_censuses);
    mem_free(work->censuses);
    mem_free(work->scratch);
}

// The knots give a first level, which shows where the surface will be. All the samples then give the exact one.
static bool work_run(Work *work, double volume, float *level, Error *err)
{
    Tween *tween = &work->tween;
    if (!parallel_for((size_t)tween->flow.knots[2], blend_knots, work, err))
        return false;
    tween->level = (float)census_level(work->knot_censuses, compute_workers(), work->knot_scale, volume);
    if (!parallel_for((size_t)tween->flow.knots[2] - 1, blend_slab, work, err) ||
        !parallel_for((size_t)tween->out->samples[2], finish_plane, work, err))
        return false;
    *level = (float)census_level(work->censuses, compute_workers(), FINE_CENSUS, volume);
    return true;
}

// Size goes linearly rather than volume, or a small body would balloon in its first moments. Between very unequal
// bodies even that is too sudden, so the morph lingers at the small one, until size grows at a nearly steady rate.
static double pace(double t, const double sizes[2])
{
    double growth = log(sizes[1] / sizes[0]), excess = copysign(fabs(growth) - log(LINEAR_GROWTH), growth);
    return fabs(growth) > log(LINEAR_GROWTH) ? expm1(t * excess) / expm1(excess) : t;
}

static Tween tween_at(const Body *bodies, double t, double size, double upheaval, double unit)
{
    Tween tween = {
        .t = (float)t, .softness = (float)(upheaval * 2 / 3), .melding = (float)MAX(upheaval * MELDING * unit, 1e-6)};
    for (int side = 0; side < 2; side++) {
        // A small body has small depths, and would be drowned out. Making up for all of that magnifies its details.
        tween.weights[side] = (float)((side ? t : 1 - t) * sqrt(size / cbrt(bodies[side].volume)));
        tween.depths[side] = &bodies[side].depth;
    }
    return tween;
}

bool tween_field(const Passage *passage, double t, Grid *out, float *level, Error *err)
{
    *out = (Grid){0};
    const Body *bodies = passage->bodies;
    double sizes[2] = {cbrt(bodies[0].volume), cbrt(bodies[1].volume)}, unit = passage->limbs.unit;
    t = pace(t, sizes);
    double size = (1 - t) * sizes[0] + t * sizes[1];
    double strength = MIN(passage->transport.unlikeness / (FULLY_UNLIKE * unit), 1);
    Work work = {.tween = tween_at(bodies, t, size, strength * 4 * t * (1 - t), unit),
                 .knot_scale = {(float)(KNOT_CENSUS_RANGE * unit + KNOT_SPACING), KNOT_SPACING}};
    Tween *tween = &work.tween;
    tween->out = out;
    bool done = flow_at(&passage->transport, t, bodies[0].depth.samples, unit, &tween->flow, err) &&
                (tween->capsules = limbs_at(&passage->limbs, t, strength, &tween->capsule_count, err)) &&
                work_alloc(&work, err) && work_run(&work, size * size * size, level, err);
    work_free(&work);
    if (!done)
        grid_free(out);
    return done;
}
