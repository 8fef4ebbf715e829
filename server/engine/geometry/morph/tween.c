// One in-between field. As in Cohen-Or, Solomovici and Levin, "Three-Dimensional Distance Field Metamorphosis" (1998),
// both distance fields are warped toward each other and then blended. Here the warp comes from optimal transport:
//
// 1. Flow. The mass samples, part of the way along, are splatted into coarse bins. A normalised convolution, one axis
// at
//    a time, turns those into a smooth move for every point.
// 2. Blend. Each sample near the surface follows the flow to both solids, and mixes their signed distances.
// 3. Finish. The blend is blurred a little, and joined to the skeletons' capsules by a smooth maximum.
// 4. Level. A histogram gives the level at which the surface encloses the right volume.
#include "geometry/morph/tween.h"

#include "geometry/morph/histogram.h"

// In units.
#define BIN_SPACING 4.0
#define NODE_HISTOGRAM_RANGE 32.0
#define FILLET 3.0
// Solids that differ by less than this get that much less blur and help from their skeletons, so that a solid morphed
// into itself stays as it is.
#define FULL_RESIDUAL 4.0

// The flow's kernel, in bins: a narrow Gaussian, and a faint wide one that carries the flow out into empty space.
#define NARROW_SIGMA 2.5
#define WIDE_SIGMA 6.0
#define WIDE_SHARE 0.02
#define LEAST_WEIGHT 1e-4
#define BACKGROUND_MASS 1e-10f // Far from every mass sample, only the affine fit is left.

#define LINEAR_GROWTH 3.0 // The greatest ratio of sizes at which a morph keeps an even pace.

// The affine fit is known everywhere, so only what the mass samples move besides is filtered.
typedef struct FlowFilter {
    FlowField *flow;
    Vec3 offset, rate; // The affine part of the move at p is offset + rate·p on each axis.
    double bin_size;
    int bins[3];
    F32x4 *splats;     // For each bin, mass times the move, then mass.
    float *kernels[3]; // Along x, a row of nodes for each bin; along y and z, a row of bins for each node.
    float *along_x;    // For each z and y of the bins, the flow's rows.
    float *along_y;    // For each z of the bins, a plane of the flow.
} FlowFilter;

static void splat(const FlowFilter *filter, const MassSample *sample, float t, float weight)
{
    F32x4 amount = {0, 0, 0, 1};
    float shares[3][2];
    int first = 0, strides[3] = {1, filter->bins[0], filter->bins[0] * filter->bins[1]};
    for (int axis = 0; axis < 3; axis++) {
        float move = sample->ends[1][axis] - sample->ends[0][axis], at = sample->ends[0][axis] + t * move;
        amount[axis] = move - ((float)filter->offset.at[axis] + (float)filter->rate.at[axis] * at);
        at = CLAMP(at * (float)(1 / filter->bin_size), 0, (float)filter->bins[axis] - 1.001f);
        assert(at >= 0 && (int)at + 1 < filter->bins[axis]);
        first += (int)at * strides[axis];
        shares[axis][1] = at - (float)(int)at;
        shares[axis][0] = 1 - shares[axis][1];
    }
    amount *= weight * sample->mass;
    for (int z = 0; z < 2; z++)
        for (int y = 0; y < 2; y++)
            for (int x = 0; x < 2; x++)
                filter->splats[first + x + y * strides[1] + z * strides[2]] +=
                    amount * shares[2][z] * shares[1][y] * shares[0][x];
}

static float kernel_weight(double bins)
{
    double narrow = bins / NARROW_SIGMA, wide = bins / WIDE_SIGMA;
    double weight = exp(-0.5 * narrow * narrow) + WIDE_SHARE * exp(-0.5 * wide * wide);
    return (float)MAX(weight - LEAST_WEIGHT, 0);
}

static bool make_kernel(FlowFilter *filter, int axis, Error *err)
{
    int bins = filter->bins[axis], nodes = axis ? filter->flow->nodes[axis] : (int)filter->flow->pitch;
    float *kernel = filter->kernels[axis] = mem_alloc((size_t)bins * (size_t)nodes, sizeof *kernel, err);
    for (int node = 0; kernel && node < nodes; node++)
        for (int bin = 0; bin < bins; bin++)
            kernel[axis ? node * bins + bin : bin * nodes + node] =
                kernel_weight(node * FLOW_SPACING / filter->bin_size - bin);
    return kernel != NULL;
}

static bool convolve_in_plane(void *context, Step step)
{
    const FlowFilter *filter = context;
    size_t columns = (size_t)filter->bins[0], lines = (size_t)filter->bins[1], pitch = filter->flow->pitch;
    size_t width = FLOW_CHANNELS * pitch, node_lines = (size_t)filter->flow->nodes[1];
    float *along_x = filter->along_x + step.index * lines * width;
    for (size_t line = 0; line < lines; line++) {
        const float *splats = (const float *)&filter->splats[(step.index * lines + line) * columns];
        for (size_t channel = 0; channel < FLOW_CHANNELS; channel++) {
            WeightedRows sum = {filter->kernels[0], splats + channel, pitch, pitch, FLOW_CHANNELS, (int)columns};
            SIMD(flow_sum_rows)(sum, along_x + line * width + channel * pitch);
        }
    }
    for (size_t line = 0; line < node_lines; line++) {
        WeightedRows sum = {along_x, filter->kernels[1] + line * lines, width, width, 1, (int)lines};
        SIMD(flow_sum_rows)(sum, filter->along_y + (step.index * node_lines + line) * width);
    }
    return true;
}

static void normalise_row(const FlowFilter *filter, int y, int z)
{
    const FlowField *flow = filter->flow;
    const float *restrict masses = flow_row(flow, FLOW_MASS, y, z);
    for (int axis = 0; axis < 3; axis++) {
        float *restrict moves = flow_row(flow, axis, y, z);
        float rate = (float)filter->rate.at[axis] * FLOW_SPACING, slope = axis == 0 ? rate : 0;
        float offset = (float)filter->offset.at[axis] + rate * (float)vec3(0, y, z).at[axis];
        for (int x = 0; x < (int)flow->pitch; x++)
            moves[x] = moves[x] / (masses[x] + BACKGROUND_MASS) + (offset + slope * (float)x);
    }
}

static bool convolve_across_planes(void *context, Step step)
{
    const FlowFilter *filter = context;
    const FlowField *flow = filter->flow;
    size_t plane = (size_t)flow->nodes[1] * FLOW_CHANNELS * flow->pitch;
    const float *weights = filter->kernels[2] + step.index * (size_t)filter->bins[2];
    WeightedRows sum = {filter->along_y, weights, plane, plane, 1, filter->bins[2]};
    SIMD(flow_sum_rows)(sum, flow_row(flow, 0, 0, (int)step.index));
    for (int y = 0; y < flow->nodes[1]; y++)
        normalise_row(filter, y, (int)step.index);
    return true;
}

static bool filter_alloc(FlowFilter *filter, Error *err)
{
    FlowField *flow = filter->flow;
    size_t row_bytes = FLOW_CHANNELS * flow->pitch * sizeof(float);
    size_t bin_rows = (size_t)filter->bins[1] * (size_t)filter->bins[2];
    flow->rows = mem_alloc((size_t)flow->nodes[1] * (size_t)flow->nodes[2], row_bytes, err);
    filter->splats = mem_alloc_zeroed(bin_rows * (size_t)filter->bins[0], sizeof(F32x4), err);
    filter->along_x = mem_alloc(bin_rows, row_bytes, err);
    filter->along_y = mem_alloc((size_t)flow->nodes[1] * (size_t)filter->bins[2], row_bytes, err);
    return flow->rows && filter->splats && filter->along_x && filter->along_y && make_kernel(filter, 0, err) &&
           make_kernel(filter, 1, err) && make_kernel(filter, 2, err);
}

static void filter_free(FlowFilter *filter)
{
    mem_free(filter->splats);
    mem_free(filter->along_x);
    mem_free(filter->along_y);
    for (int axis = 0; axis < 3; axis++)
        mem_free(filter->kernels[axis]);
}

// The caller frees out->rows however this ends.
static bool find_flow(const Transport *transport, double t, const int samples[3], double unit, FlowField *out,
                      Error *err)
{
    FlowFilter filter = {out, .bin_size = BIN_SPACING * unit};
    const AffineFit *affine = &transport->affine;
    Vec3 shift = vec3_sub(affine->centres[1], affine->centres[0]);
    Vec3 growth = vec3_sub(affine->deviations[1], affine->deviations[0]);
    for (int axis = 0; axis < 3; axis++) {
        double rate = growth.at[axis] / (affine->deviations[0].at[axis] + t * growth.at[axis]);
        filter.rate.at[axis] = rate;
        filter.offset.at[axis] = shift.at[axis] - rate * (affine->centres[0].at[axis] + t * shift.at[axis]);
        filter.bins[axis] = (int)ceil((samples[axis] - 1) / filter.bin_size) + 1;
        // Along x, the nodes span a whole number of vectors of samples.
        out->nodes[axis] = roundup(samples[axis], axis ? FLOW_SPACING : LANES) / FLOW_SPACING + 1;
    }
    out->pitch = roundup((size_t)out->nodes[0], LANES);

    bool ok = filter_alloc(&filter, err);
    for (int side = 0; ok && side < 2; side++)
        for (size_t i = 0; i < transport->counts[side]; i++)
            splat(&filter, &transport->samples[side][i], (float)t, (float)(side ? t : 1 - t));
    ok = ok && parallel_for((size_t)filter.bins[2], convolve_in_plane, &filter, err) &&
         parallel_for((size_t)out->nodes[2], convolve_across_planes, &filter, err);
    filter_free(&filter);
    return ok;
}

typedef struct TweenPasses {
    Tween tween;
    const Limbs *limbs;
    double strength; // Of their capsules.
    FieldHistogram of_nodes, of_samples;
    float *scratch;
    size_t scratch_size; // For each worker.
} TweenPasses;

static void blend_nodes(void *context, GridStrip strip)
{
    const TweenPasses *passes = context;
    const FlowField *flow = &passes->tween.flow;
    SIMD(tween_blend_nodes)(&passes->tween, strip);
    for (int y = strip.first_row; y < strip.end_row; y++) {
        const float *distances = flow_row(flow, FLOW_DISTANCE, y, strip.plane);
        SIMD(histogram_add)(&passes->of_nodes, strip.worker, distances, (size_t)flow->nodes[0]);
    }
}

static void blend_blocks(void *context, GridStrip strip)
{
    SIMD(tween_blend_blocks)(context, strip);
}

static void finish_strip(void *context, GridStrip strip)
{
    const TweenPasses *passes = context;
    const Grid *out = passes->tween.out;
    SIMD(tween_finish_strip)(&passes->tween, strip, passes->scratch + (size_t)strip.worker * passes->scratch_size);
    const float *values = out->values + strip_start(out, strip);
    SIMD(histogram_add)(&passes->of_samples, strip.worker, values, strip_length(out, strip));
}

static bool passes_alloc(TweenPasses *passes, double unit, Error *err)
{
    Tween *tween = &passes->tween;
    const int *samples = tween->sdfs[0]->samples;
    int padded[3];
    for (int axis = 0; axis < 3; axis++)
        padded[axis] = (tween->flow.nodes[axis] - 1) * FLOW_SPACING;
    passes->scratch_size = tween_scratch_floats(padded[0], strip_height(samples[1], (size_t)samples[0]));
    passes->scratch = mem_alloc((size_t)compute_workers() * passes->scratch_size, sizeof(float), err);
    float node_range = (float)(NODE_HISTOGRAM_RANGE * unit + FLOW_SPACING);
    return passes->scratch && grid_alloc(padded, false, &tween->blend, err) &&
           grid_alloc(samples, false, tween->out, err) &&
           histogram_create(node_range, FLOW_SPACING, &passes->of_nodes, err) &&
           histogram_create(HISTOGRAM_FINE_RANGE, 1, &passes->of_samples, err);
}

static void passes_free(TweenPasses *passes)
{
    grid_free(&passes->tween.blend);
    mem_free(passes->tween.capsules);
    mem_free(passes->of_nodes.counts);
    mem_free(passes->of_samples.counts);
    mem_free(passes->scratch);
}

// The nodes give a first level, which shows where the surface will be. All the samples then give the exact one.
static bool passes_run(TweenPasses *passes, double volume, float *level, Error *err)
{
    Tween *tween = &passes->tween;
    const int *nodes = tween->flow.nodes;
    size_t block_row = (size_t)tween->blend.samples[0] * FLOW_SPACING * FLOW_SPACING;
    // A node costs as much as several samples, since its neighbours read other cache lines.
    if (!parallel_strips(nodes[2], nodes[1], (size_t)nodes[0] * FLOW_SPACING, blend_nodes, passes, err))
        return false;
    tween->level = (float)histogram_level_for(&passes->of_nodes, volume);
    if (!parallel_strips(nodes[2] - 1, nodes[1] - 1, block_row, blend_blocks, tween, err))
        return false;
    tween->capsules = limbs_at(passes->limbs, &tween->blend, tween->t, passes->strength, &tween->capsule_count, err);
    if (!tween->capsules || !parallel_grid_strips(tween->out, finish_strip, passes, err))
        return false;
    *level = (float)histogram_level_for(&passes->of_samples, volume);
    return true;
}

// Size goes linearly rather than volume, or a small solid would balloon in its first moments. Between very unequal
// solids even that is too sudden, so the morph lingers at the small one, until size grows at a nearly steady rate.
static double pace(double t, const double sizes[2])
{
    double growth = log(sizes[1] / sizes[0]), excess = copysign(fabs(growth) - log(LINEAR_GROWTH), growth);
    return fabs(growth) > log(LINEAR_GROWTH) ? expm1(t * excess) / expm1(excess) : t;
}

bool tween_field(const Solid *const solids[2], const Transport *transport, const Limbs *limbs, double t, Grid *out,
                 float *level, Warp *warp, Error *err)
{
    assert(t > 0 && t < 1);
    assert(memcmp(solids[0]->sdf.samples, solids[1]->sdf.samples, sizeof solids[0]->sdf.samples) == 0);
    *out = (Grid){0};
    double sizes[2] = {cbrt(solids[0]->volume), cbrt(solids[1]->volume)}, unit = limbs->unit;
    t = pace(t, sizes);
    double size = (1 - t) * sizes[0] + t * sizes[1];
    double strength = MIN(transport->residual / (FULL_RESIDUAL * unit), 1);
    double smoothing = strength * 4 * t * (1 - t); // It peaks half-way, and leaves both ends as they are.

    TweenPasses passes = {.tween = {.t = (float)t,
                                    .blur_share = (float)(smoothing * 2 / 3),
                                    .fillet = (float)MAX(smoothing * FILLET * unit, 1e-6),
                                    .out = out},
                          .limbs = limbs,
                          .strength = strength};
    Tween *tween = &passes.tween;
    for (int side = 0; side < 2; side++) {
        // A small solid has small distances, and would be drowned out. Making up for all of that magnifies its details.
        tween->weights[side] = (float)((side ? t : 1 - t) * sqrt(size / sizes[side]));
        tween->sdfs[side] = &solids[side]->sdf;
    }
    bool ok = find_flow(transport, t, solids[0]->sdf.samples, unit, &tween->flow, err) &&
              passes_alloc(&passes, unit, err) && passes_run(&passes, size * size * size, level, err);
    *warp = (Warp){tween->flow, tween->t};
    passes_free(&passes);
    if (!ok)
        grid_free(out);
    return ok;
}
