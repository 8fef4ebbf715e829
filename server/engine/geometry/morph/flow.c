// The stretch is known everywhere. What the parcels move besides is splatted onto a coarse lattice of bins, and
// spread from there to the knots by a normalised convolution, one axis at a time.
#include "geometry/morph/flow.h"

#include "base/compute.h"

#define BIN_SPACING 4.0 // Units.
// The kernel, in bins: a narrow Gaussian, and a faint wide one that carries the flow out into empty space.
#define NARROW_SIGMA 2.5
#define WIDE_SIGMA 6.0
#define WIDE_SHARE 0.02
#define LEAST_WEIGHT 1e-4
#define BACKGROUND_MASS 1e-10f // Far from every parcel, only the stretch is left.

typedef struct Spreading {
    Flow *flow;
    Vec3 offset, rate; // Of the stretch.
    double bin_size;
    int bins[3];
    F32x4 *splats;     // For each bin, mass times the move, then mass.
    float *kernels[3]; // Along x, a row of knots for each bin; along y and z, a row of bins for each knot.
    float *along_x;    // For each z and y of the bins, the flow's rows.
    float *along_y;    // For each z of the bins, a plane of the flow.
} Spreading;

static void splat(const Spreading *spreading, const Parcel *parcel, float t, float weight)
{
    F32x4 amount = {0, 0, 0, 1};
    float shares[3][2];
    int first = 0, strides[3] = {1, spreading->bins[0], spreading->bins[0] * spreading->bins[1]};
    for (int axis = 0; axis < 3; axis++) {
        float move = parcel->ends[1][axis] - parcel->ends[0][axis], at = parcel->ends[0][axis] + t * move;
        amount[axis] = move - ((float)spreading->offset.at[axis] + (float)spreading->rate.at[axis] * at);
        at = CLAMP(at * (float)(1 / spreading->bin_size), 0, (float)spreading->bins[axis] - 1.001f);
        first += (int)at * strides[axis];
        shares[axis][1] = at - (float)(int)at;
        shares[axis][0] = 1 - shares[axis][1];
    }
    amount *= weight * parcel->mass;
    for (int z = 0; z < 2; z++)
        for (int y = 0; y < 2; y++)
            for (int x = 0; x < 2; x++)
                spreading->splats[first + x + y * strides[1] + z * strides[2]] +=
                    amount * shares[2][z] * shares[1][y] * shares[0][x];
}

static float kernel_weight(double bins)
{
    double narrow = bins / NARROW_SIGMA, wide = bins / WIDE_SIGMA;
    double weight = exp(-0.5 * narrow * narrow) + WIDE_SHARE * exp(-0.5 * wide * wide);
    return (float)MAX(weight - LEAST_WEIGHT, 0);
}

static bool make_kernel(Spreading *spreading, int axis, Error *err)
{
    int bins = spreading->bins[axis], knots = axis ? spreading->flow->knots[axis] : (int)spreading->flow->pitch;
    float *kernel = spreading->kernels[axis] = mem_alloc((size_t)bins * (size_t)knots, sizeof *kernel, err);
    for (int knot = 0; kernel && knot < knots; knot++)
        for (int bin = 0; bin < bins; bin++)
            kernel[axis ? knot * bins + bin : bin * knots + knot] =
                kernel_weight(knot * KNOT_SPACING / spreading->bin_size - bin);
    return kernel != NULL;
}

static bool spread_in_plane(void *context, Step step)
{
    const Spreading *spreading = context;
    size_t columns = (size_t)spreading->bins[0], lines = (size_t)spreading->bins[1], pitch = spreading->flow->pitch;
    size_t width = FLOW_CHANNELS * pitch, knot_lines = (size_t)spreading->flow->knots[1];
    float *along_x = spreading->along_x + step.index * lines * width;
    for (size_t line = 0; line < lines; line++) {
        const float *splats = (const float *)&spreading->splats[(step.index * lines + line) * columns];
        for (size_t channel = 0; channel < FLOW_CHANNELS; channel++) {
            RowSum sum = {spreading->kernels[0], splats + channel, pitch, pitch, FLOW_CHANNELS, (int)columns};
            SIMD(flow_sum_rows)(sum, along_x + line * width + channel * pitch);
        }
    }
    for (size_t line = 0; line < knot_lines; line++) {
        RowSum sum = {along_x, spreading->kernels[1] + line * lines, width, width, 1, (int)lines};
        SIMD(flow_sum_rows)(sum, spreading->along_y + (step.index * knot_lines + line) * width);
    }
    return true;
}

static void normalise_row(const Spreading *spreading, int y, int z)
{
    const Flow *flow = spreading->flow;
    const float *restrict masses = flow_row(flow, 3, y, z);
    for (int axis = 0; axis < 3; axis++) {
        float *restrict moves = flow_row(flow, axis, y, z);
        float rate = (float)spreading->rate.at[axis] * KNOT_SPACING, slope = axis == 0 ? rate : 0;
        float offset = (float)spreading->offset.at[axis] + rate * (float)vec3(0, y, z).at[axis];
        for (int x = 0; x < (int)flow->pitch; x++)
            moves[x] = moves[x] / (masses[x] + BACKGROUND_MASS) + (offset + slope * (float)x);
    }
}

static bool spread_across_planes(void *context, Step step)
{
    const Spreading *spreading = context;
    const Flow *flow = spreading->flow;
    size_t plane = (size_t)flow->knots[1] * FLOW_CHANNELS * flow->pitch;
    const float *weights = spreading->kernels[2] + step.index * (size_t)spreading->bins[2];
    SIMD(flow_sum_rows)
    ((RowSum){spreading->along_y, weights, plane, plane, 1, spreading->bins[2]}, flow_row(flow, 0, 0, (int)step.index));
    for (int y = 0; y < flow->knots[1]; y++)
        normalise_row(spreading, y, (int)step.index);
    return true;
}

static bool spreading_alloc(Spreading *spreading, Error *err)
{
    Flow *flow = spreading->flow;
    size_t width = FLOW_CHANNELS * flow->pitch * sizeof(float),
           lines = (size_t)spreading->bins[1] * (size_t)spreading->bins[2];
    return (flow->rows = mem_alloc((size_t)flow->knots[1] * (size_t)flow->knots[2], width, err)) &&
           (spreading->splats = mem_alloc_zeroed(lines * (size_t)spreading->bins[0], sizeof(F32x4), err)) &&
           (spreading->along_x = mem_alloc(lines, width, err)) &&
           (spreading->along_y = mem_alloc((size_t)flow->knots[1] * (size_t)spreading->bins[2], width, err)) &&
           make_kernel(spreading, 0, err) && make_kernel(spreading, 1, err) && make_kernel(spreading, 2, err);
}

bool flow_at(const Transport *transport, double t, const int samples[3], double unit, Flow *out, Error *err)
{
    *out = (Flow){0};
    Spreading spreading = {out, .bin_size = BIN_SPACING * unit};
    stretch_move(&transport->stretch, t, &spreading.offset, &spreading.rate);
    for (int axis = 0; axis < 3; axis++) {
        out->knots[axis] = roundup(samples[axis], axis ? KNOT_SPACING : LANES) / KNOT_SPACING + 1;
        spreading.bins[axis] = (int)ceil((samples[axis] - 1) / spreading.bin_size) + 1;
    }
    out->pitch = roundup((size_t)out->knots[0], LANES);
    bool done = spreading_alloc(&spreading, err);
    for (int side = 0; done && side < 2; side++)
        for (size_t i = 0; i < transport->counts[side]; i++)
            splat(&spreading, &transport->parcels[side][i], (float)t, (float)(side ? t : 1 - t));
    done = done && parallel_for((size_t)spreading.bins[2], spread_in_plane, &spreading, err) &&
           parallel_for((size_t)out->knots[2], spread_across_planes, &spreading, err);
    void *scratch[] = {spreading.splats,     spreading.along_x,    spreading.along_y,      spreading.kernels[0],
                       spreading.kernels[1], spreading.kernels[2], done ? NULL : out->rows};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        mem_free(scratch[i]);
    if (!done)
        *out = (Flow){0};
    return done;
}
