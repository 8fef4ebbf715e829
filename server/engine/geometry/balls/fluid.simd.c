// Each particle is judged by the weighted covariance of its neighbours, as in Yu and Turk, "Reconstructing Surfaces of
// Particle-Based Fluids Using Anisotropic Kernels", 2013. But the balls stay round. Instead:
//
//   1. Particles near the surface are spread evenly along it, and flattened across it.
//   2. Each gets the value that the field should have at its centre, for a body, sheet or thread of the right volume.
//   3. Its strength is solved for that value.
//
// Every weight is continuous in the positions, so animations do not flicker. A cluster that lies too deep to bear on
// the surface skips all this, and becomes a ball or two. Lengths are in spacings.
#include "geometry/balls/fluid.h"

#include "base/compute.h"
#include "geometry/balls/neighbourhood.h"

// Neighbours are listed once, with this margin for their moves.
#define SKIN 0.2F
// A particle moves along the surface, away from the centre of those within this distance, by this many times its
// distance from that centre.
#define SPREAD_RADIUS 1.6F
#define SPREAD_GAIN 1.3F
// It is flattened toward those within this distance across the surface. What its neighbours were all lifted by is
// curvature and not noise, so most of that is given back, or drops would shrink.
#define LAYER_DEPTH 0.8F
#define GIVE_BACK 0.85F
// Where the field of a lone particle ends. With company, it grows to SUPPORT.
#define DROP_SUPPORT 1.4F
// The field at a thick body's surface, as a share of that at its particles.
#define BULK_LEVEL 0.66F
// A cluster is deep if, around each of its particles, the exposed ones weigh less than this.
#define DEEP_EXPOSURE 0.15F
// Its particles then merge, as far as they lie within this distance along x. A ball is narrower than the particles that
// it stands for, so it is made this much stronger, lest voids open between such balls.
#define LONGEST_MERGE 1.7F
#define MERGED_BOOST 1.25
enum { RELAXATIONS = 3, STRENGTH_ITERATIONS = 3, BATCH_CLUSTERS = 64 };

// The clusters of one step.
typedef struct ClusterBatch {
    uint32_t *words; // Their lists of neighbours,
    uint32_t starts[BATCH_CLUSTERS + 1];
    uint64_t deep; // A bit for each.
    size_t first_ball, ball_count;
} ClusterBatch;

// A value for each slot. A pass writes only its cluster's own, and none that it reads of the neighbours'.
typedef union FluidArrays {
    struct {
        float *moved[3];  // The next positions.
        float *weight;    // Moments.weight.
        float *exposed;   // 1 for a particle that may be at the surface, else 0.
        float *normal[3]; // Its squared length is the flatness.
        float *mobility;  // Along the surface. It is low at a rim, which would otherwise creep outward.
        float *lift[3];   // The move that flattens.
        float *thinness;
        float *own_level, *level;   // What the field at the surface should be, over that at the particle.
        float *inverse_support;     // Squared.
        float *strength, *stronger; // The current one, and the next.
    };
    float *all[18];
} FluidArrays;

typedef struct Fluid Fluid;
typedef void FluidPass(const Fluid *fluid, const Neighbourhood *around);

struct Fluid {
    Clusters clusters;
    ClusterBatch *batches;
    size_t batch_count;
    FluidArrays arrays;
    Neighbourhood *scratch; // For each worker.
    FluidPass *pass;
    float spacing;
    FluidBalls *out;
};

static size_t batch_size(const Fluid *fluid, size_t batch)
{
    return MIN(fluid->clusters.count - batch * BATCH_CLUSTERS, BATCH_CLUSTERS);
}

static const Neighbourhood *open_cluster(const Fluid *fluid, Step step, size_t member)
{
    const ClusterBatch *batch = &fluid->batches[step.index];
    Neighbourhood *around = &fluid->scratch[step.worker];
    neighbourhood_open(around, &fluid->clusters, &fluid->clusters.all[step.index * BATCH_CLUSTERS + member],
                       batch->words + batch->starts[member], batch->starts[member + 1] - batch->starts[member]);
    return around;
}

// The weighted sum of an array over the neighbours.
ALWAYS_INLINE F32x8 sum_around(const Neighbourhood *around, const float *values)
{
    F32x8 sum = {0};
    EACH_NEIGHBOUR(slot, around)
    sum += weight_at(offset_to(around, slot)) * values[slot];
    return sum;
}

ALWAYS_INLINE Vec3x8 along_surface(Vec3x8 v, Vec3x8 normal)
{
    return vec3x8_add_scaled(v, normal, -vec3x8_dot(v, normal));
}

// Finding the surface

// It leaves in `lift` the way back into the fluid, for a particle that proves to be a straggler.
static void survey(const Fluid *fluid, const Neighbourhood *around)
{
    const FluidArrays *arrays = &fluid->arrays;
    const Cluster *cluster = around->cluster;
    Moments moments = moments_of(around, 1);
    PrincipalAxes axes = principal_axes(moments.covariance);
    Vec3x8 normal = vec3x8_scale(axes.normal, f32x8_sqrt(axes.flatness)), inward = along_surface(moments.mean, normal);
    I32x8 exposed = WHERE(vec3x8_dot(moments.mean, moments.mean), >, 0.2F * 0.2F) | WHERE(axes.least, <, 0.55F);
    cluster_store(cluster, arrays->weight, moments.weight);
    cluster_store(cluster, arrays->exposed, f32x8_from_int(-exposed));
    cluster_store_xyz(cluster, arrays->normal, normal);
    cluster_store(cluster, arrays->mobility, 1 / (1 + vec3x8_dot(inward, inward) / (0.15F * 0.15F)));
    cluster_store_xyz(cluster, arrays->lift, vec3x8_scale(moments.mean, smoothstep_between(axes.least, 0, 0.15F)));
}

static bool search_batch(void *context, Step step)
{
    const Fluid *fluid = context;
    ClusterBatch *batch = &fluid->batches[step.index];
    size_t count = batch_size(fluid, step.index);
    RowCursors cursors = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t start = batch->starts[i];
        if (!mem_reserve(&batch->words, start + MOST_NEIGHBOUR_WORDS, step.err))
            return false;
        const Cluster *cluster = &fluid->clusters.all[step.index * BATCH_CLUSTERS + i];
        size_t words = SIMD(clusters_search)(&fluid->clusters, cluster, SUPPORT + SKIN, &cursors, batch->words + start);
        batch->starts[i + 1] = start + (uint32_t)words;
        survey(fluid, open_cluster(fluid, step, i));
    }
    uint32_t *spacious = batch->words;
    batch->words = mem_copy(spacious, batch->starts[count], sizeof *spacious, step.err);
    mem_free(spacious);
    return batch->words != NULL;
}

// Gives a deep cluster the values that the later passes would find for it.
static void settle_deep(const FluidArrays *arrays, const Neighbourhood *around)
{
    const Cluster *cluster = around->cluster;
    F32x8 strength = 1 / (BULK_LEVEL * cluster_load(cluster, arrays->weight));
    cluster_store_xyz(cluster, arrays->moved, around->own);
    cluster_store_xyz(cluster, arrays->lift, (Vec3x8){0});
    cluster_store(cluster, arrays->own_level, f32x8_all(BULK_LEVEL));
    cluster_store(cluster, arrays->inverse_support, f32x8_all(1 / (SUPPORT * SUPPORT)));
    cluster_store(cluster, arrays->strength, strength);
    cluster_store(cluster, arrays->stronger, strength);
}

// A particle that has much less company than its neighbours have would make a pimple.
static void pull_in_stragglers(const FluidArrays *arrays, const Neighbourhood *around)
{
    F32x8 weight = cluster_load(around->cluster, arrays->weight);
    F32x8 pull = smoothstep_between(1 - weight * weight / sum_around(around, arrays->weight), 0.23F, 0.53F);
    Vec3x8 way = cluster_load_xyz(around->cluster, arrays->lift);
    cluster_store_xyz(around->cluster, arrays->moved, vec3x8_add_scaled(around->own, way, pull));
}

static bool classify_batch(void *context, Step step)
{
    const Fluid *fluid = context;
    const FluidArrays *arrays = &fluid->arrays;
    for (size_t i = 0; i < batch_size(fluid, step.index); i++) {
        const Neighbourhood *around = open_cluster(fluid, step, i);
        unsigned exposed = 0;
        EACH_NEIGHBOUR(slot, around)
        exposed += arrays->exposed[slot] > 0;
        if (exposed && i32x8_bits(WHERE(sum_around(around, arrays->exposed), >, DEEP_EXPOSURE))) {
            pull_in_stragglers(arrays, around);
        } else {
            settle_deep(arrays, around);
            fluid->batches[step.index].deep |= (uint64_t)1 << i;
        }
    }
    return true;
}

// Moving the particles

ALWAYS_INLINE F32x8 weight_in_layer(F32x8 near, F32x8 height)
{
    F32x8 level = nearness(height * height, 1 / (LAYER_DEPTH * LAYER_DEPTH));
    return cubed(near) * (level * level);
}

static void spread_and_flatten(const Fluid *fluid, const Neighbourhood *around)
{
    const FluidArrays *arrays = &fluid->arrays;
    Vec3x8 normal = cluster_load_xyz(around->cluster, arrays->normal), crowd = {0};
    F32x8 crowd_weight = {0}, heights = {0}, layer_weight = {0};
    EACH_NEIGHBOUR(slot, around)
    {
        Vec3x8 offset = offset_to(around, slot);
        F32x8 square = vec3x8_dot(offset, offset), height = vec3x8_dot(offset, normal);
        F32x8 near = nearness(square, 1 / (SUPPORT * SUPPORT));
        F32x8 close = nearness(square, 1 / (SPREAD_RADIUS * SPREAD_RADIUS));
        F32x8 push = near * close * close, in_layer = weight_in_layer(near, height);
        crowd = vec3x8_add_scaled(crowd, offset, push);
        crowd_weight += push;
        heights += height * in_layer;
        layer_weight += in_layer;
    }
    F32x8 away = -SPREAD_GAIN * cluster_load(around->cluster, arrays->mobility) / crowd_weight,
          rise = heights / layer_weight;
    Vec3x8 spread = vec3x8_add_scaled(around->own, along_surface(crowd, normal), away);
    cluster_store_xyz(around->cluster, arrays->moved, vec3x8_add_scaled(spread, normal, rise));
    cluster_store_xyz(around->cluster, arrays->lift, vec3x8_scale(normal, rise));
}

static void give_back(const Fluid *fluid, const Neighbourhood *around)
{
    const FluidArrays *arrays = &fluid->arrays;
    const float *lift_x = arrays->lift[0], *lift_y = arrays->lift[1], *lift_z = arrays->lift[2];
    Vec3x8 normal = cluster_load_xyz(around->cluster, arrays->normal), lifts = {0};
    F32x8 layer_weight = {0};
    EACH_NEIGHBOUR(slot, around)
    {
        Vec3x8 offset = offset_to(around, slot);
        F32x8 in_layer =
            weight_in_layer(nearness(vec3x8_dot(offset, offset), 1 / (SUPPORT * SUPPORT)), vec3x8_dot(offset, normal));
        lifts = (Vec3x8){lifts.x + in_layer * lift_x[slot], lifts.y + in_layer * lift_y[slot],
                         lifts.z + in_layer * lift_z[slot]};
        layer_weight += in_layer;
    }
    Vec3x8 moved = cluster_load_xyz(around->cluster, arrays->moved);
    cluster_store_xyz(around->cluster, arrays->moved, vec3x8_add_scaled(moved, lifts, -GIVE_BACK / layer_weight));
}

// Weighting them

// Across a sheet, the field falls to one power more than that of a single ball.
static void choose_level(const Fluid *fluid, const Neighbourhood *around)
{
    const FluidArrays *arrays = &fluid->arrays;
    const Cluster *cluster = around->cluster;
    Moments moments = moments_of(around, 1);
    PrincipalAxes axes = principal_axes(moments.covariance);
    F32x8 company = smoothstep_between(moments.weight, 1, 4), thinness = 1 - smoothstep_between(axes.least, 0, 0.4F);
    F32x8 support = DROP_SUPPORT + (SUPPORT - DROP_SUPPORT) * company, inverse_support = 1 / (support * support);
    F32x8 sheet = smoothstep_between(axes.middle, 0.1F, 0.4F);
    F32x8 half_thickness = f32x8_mix(FLUID_DROP_RADIUS - 0.07F * company,
                                     f32x8_clamp(moments.weight / (2 * SHEET_WEIGHT), 0.45F, 0.7F), sheet);
    F32x8 base = 1 - half_thickness * half_thickness * inverse_support;
    F32x8 thin_level = cubed(base) * f32x8_mix(f32x8_all(1), base, sheet);
    cluster_store(cluster, arrays->weight, moments.weight);
    cluster_store(cluster, arrays->thinness, thinness);
    cluster_store(cluster, arrays->own_level, f32x8_mix(f32x8_all(BULK_LEVEL), thin_level, thinness));
    cluster_store(cluster, arrays->inverse_support, inverse_support);
}

static void guess_strength(const Fluid *fluid, const Neighbourhood *around)
{
    const FluidArrays *arrays = &fluid->arrays;
    F32x8 levels = {0}, field = {0};
    EACH_NEIGHBOUR(slot, around)
    {
        Vec3x8 offset = offset_to(around, slot);
        levels += weight_at(offset) * arrays->own_level[slot];
        field += cubed(nearness(vec3x8_dot(offset, offset), arrays->inverse_support[slot]));
    }
    F32x8 level = levels / cluster_load(around->cluster, arrays->weight);
    cluster_store(around->cluster, arrays->level, level);
    cluster_store(around->cluster, arrays->strength, FLUID_THRESHOLD / (level * field));
}

// Only thin parts need it: a weak field at a sheet's particles opens holes in it.
static void correct_strength(const Fluid *fluid, const Neighbourhood *around)
{
    const FluidArrays *arrays = &fluid->arrays;
    F32x8 thinness = cluster_load(around->cluster, arrays->thinness), field = {0};
    if (i32x8_bits(WHERE(thinness, >, 0))) {
        EACH_NEIGHBOUR(slot, around)
        {
            Vec3x8 offset = offset_to(around, slot);
            field +=
                cubed(nearness(vec3x8_dot(offset, offset), arrays->inverse_support[slot])) * arrays->strength[slot];
        }
    }
    F32x8 excess = cluster_load(around->cluster, arrays->level) * field / FLUID_THRESHOLD;
    cluster_store(around->cluster, arrays->stronger,
                  cluster_load(around->cluster, arrays->strength) / f32x8_mix(f32x8_all(1), excess, thinness));
}

// The passes

static bool visit_batch(void *context, Step step)
{
    const Fluid *fluid = context;
    for (size_t i = 0; i < batch_size(fluid, step.index); i++)
        if (!(fluid->batches[step.index].deep >> i & 1))
            fluid->pass(fluid, open_cluster(fluid, step, i));
    return true;
}

// Over the clusters that are not deep.
static bool run_pass(Fluid *fluid, FluidPass *pass, Error *err)
{
    fluid->pass = pass;
    return parallel_for(fluid->batch_count, visit_batch, fluid, err);
}

static void swap_arrays(float **a, float **b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float *first = a[i];
        a[i] = b[i];
        b[i] = first;
    }
}

static bool run_passes(Fluid *fluid, Error *err)
{
    FluidArrays *arrays = &fluid->arrays;
    if (!parallel_for(fluid->batch_count, search_batch, fluid, err) ||
        !parallel_for(fluid->batch_count, classify_batch, fluid, err))
        return false;
    swap_arrays(fluid->clusters.at, arrays->moved, 3);
    for (int i = 0; i < RELAXATIONS; i++) {
        if (!run_pass(fluid, spread_and_flatten, err) || !run_pass(fluid, give_back, err))
            return false;
        swap_arrays(fluid->clusters.at, arrays->moved, 3);
    }
    if (!run_pass(fluid, choose_level, err) || !run_pass(fluid, guess_strength, err))
        return false;
    for (int i = 0; i < STRENGTH_ITERATIONS; i++) {
        if (!run_pass(fluid, correct_strength, err))
            return false;
        swap_arrays(&arrays->strength, &arrays->stronger, 1);
    }
    return true;
}

// One ball for a run of slots, at the centre of their strengths.
static void write_ball(const Fluid *fluid, size_t first, size_t count, size_t ball)
{
    const FluidArrays *arrays = &fluid->arrays;
    float *const *at = fluid->clusters.at;
    Particles *balls = &fluid->out->balls;
    Vec3 centre = {0};
    double strength = 0;
    for (size_t slot = first; slot < first + count; slot++) {
        centre = vec3_add_scaled(centre, vec3(at[0][slot], at[1][slot], at[2][slot]), arrays->strength[slot]);
        strength += arrays->strength[slot];
    }
    vec3_store(balls->positions + 3 * ball, vec3_scale(centre, fluid->spacing / strength));
    balls->radii[ball] = fluid->spacing / (FLUID_REACH * sqrtf(arrays->inverse_support[first]));
    balls->strengths[ball] = (float)(count > 1 ? MERGED_BOOST * strength : strength);
    fluid->out->sources[ball] = fluid->clusters.sources[first + count / 2];
}

// Counts a batch's balls, and writes them if there is room yet.
static bool write_batch(void *context, Step step)
{
    const Fluid *fluid = context;
    ClusterBatch *batch = &fluid->batches[step.index];
    const float *x = fluid->clusters.at[0];
    batch->ball_count = 0;
    for (size_t i = 0; i < batch_size(fluid, step.index); i++) {
        const Cluster *cluster = &fluid->clusters.all[step.index * BATCH_CLUSTERS + i];
        for (size_t first = cluster->first, end = first + cluster->count, next; first < end; first = next) {
            next = first + 1;
            while (batch->deep >> i & 1 && next < end && x[next] - x[first] < LONGEST_MERGE)
                next++;
            if (fluid->out->sources)
                write_ball(fluid, first, next - first, batch->first_ball + batch->ball_count);
            batch->ball_count++;
        }
    }
    return true;
}

static bool write_balls(Fluid *fluid, Error *err)
{
    Particles *balls = &fluid->out->balls;
    if (!parallel_for(fluid->batch_count, write_batch, fluid, err))
        return false;
    for (ClusterBatch *batch = fluid->batches; batch < fluid->batches + fluid->batch_count; batch++) {
        batch->first_ball = balls->count;
        balls->count += batch->ball_count;
    }
    balls->positions = mem_alloc(balls->count, 3 * sizeof(float), err);
    balls->radii = mem_alloc(balls->count, sizeof(float), err);
    balls->strengths = mem_alloc(balls->count, sizeof(float), err);
    fluid->out->sources = mem_alloc(balls->count, sizeof(uint32_t), err);
    return balls->positions && balls->radii && balls->strengths && fluid->out->sources &&
           parallel_for(fluid->batch_count, write_batch, fluid, err);
}

static bool allocate(Fluid *fluid, Error *err)
{
    _Static_assert(sizeof fluid->arrays.all == sizeof fluid->arrays, "`all` has every array");
    for (size_t i = 0; i < COUNT_OF(fluid->arrays.all); i++) {
        fluid->arrays.all[i] = mem_alloc(fluid->clusters.slots, sizeof(float), err);
        if (!fluid->arrays.all[i])
            return false;
    }
    fluid->batch_count = howmany(fluid->clusters.count, BATCH_CLUSTERS);
    fluid->batches = mem_alloc_zeroed(fluid->batch_count, sizeof *fluid->batches, err);
    fluid->scratch = mem_alloc((size_t)compute_workers(), sizeof *fluid->scratch, err);
    return fluid->batches && fluid->scratch;
}

bool SIMD(fluid_make_balls)(const Particles *particles, double spacing, FluidBalls *out, Error *err)
{
    *out = (FluidBalls){.balls.origin = particles->origin};
    Fluid fluid = {.spacing = (float)spacing, .out = out};
    bool made = clusters_build(particles, fluid.spacing, &fluid.clusters, err) && allocate(&fluid, err) &&
                run_passes(&fluid, err) && write_balls(&fluid, err);
    for (size_t i = 0; fluid.batches && i < fluid.batch_count; i++)
        mem_free(fluid.batches[i].words);
    for (size_t i = 0; i < COUNT_OF(fluid.arrays.all); i++)
        mem_free(fluid.arrays.all[i]);
    mem_free(fluid.batches);
    mem_free(fluid.scratch);
    clusters_free(&fluid.clusters);
    return made;
}
