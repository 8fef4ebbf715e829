// Entropic optimal transport, after Solomon and others, "Convolutional Wasserstein Distances: Efficient Optimal
// Transportation on Geometric Domains" (2015).
//
// The plan takes u[i]·K(i, j)·v[j] of mass from voxel i to voxel j, where K is a Gaussian. Sinkhorn's iteration
// rescales u and v in turn until both solids get their own masses, and on a lattice each product with K is a separable
// blur. A voxel then goes to the mean of its destinations, less the bias that the blur causes: see Feydy and others,
// "Interpolating between Optimal Transport and MMD using Sinkhorn Divergences" (2019).
#include "geometry/morph/transport.h"

#include "base/compute.h"

// K is exp(−r²/blur), with r in coarse voxels. The iteration converges quickly only from a more blurred solution.
#define FIRST_BLUR 48.0
#define LAST_BLUR 1.5
// Halving the blur squares the scalings, and must stop while the ratios of their squares still fit a double.
#define LARGEST_SCALING 1e70

enum { ITERATIONS_PER_BLUR = 15, LAST_ITERATIONS = 60, SELF_ITERATIONS = 8 };

typedef struct Weighing {
    const Solid *solid;
    CoarseVoxels *voxels;
} Weighing;

static bool weigh_plane(void *context, Step step)
{
    const Weighing *weighing = context;
    SIMD(coarse_weigh_plane)(weighing->solid, (int)step.index, weighing->voxels);
    return true;
}

bool coarse_voxels_fill(const Solid *solid, CoarseVoxels *out, Error *err)
{
    out->box = solid->box;
    if (!parallel_for(COARSE_SIDE, weigh_plane, &(Weighing){solid, out}, err))
        return false;
    double total = 0;
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
        total += out->masses[voxel];
    // Specks scattered over a large box can all fall between the points that were sampled.
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
        out->masses[voxel] = total > 0 ? out->masses[voxel] / total : 1.0 / COARSE_COUNT;
    return true;
}

typedef struct TransportSolver {
    const CoarseVoxels *ends[2];
    CoarseGaussian gaussian;
    double scalings[2][COARSE_COUNT]; // u and v.
    double totals[COARSE_COUNT], weighted[COARSE_COUNT], sums[COARSE_COUNT];
    Vec3 destinations[2][COARSE_COUNT]; // Where among the other solid's voxels each voxel goes.
} TransportSolver;

static void set_blur(TransportSolver *solver, double blur)
{
    for (int i = 0; i < COARSE_SIDE; i++)
        for (int j = 0; j < COARSE_SIDE; j++)
            solver->gaussian.kernel[i][j] = exp(-(i - j) * (i - j) / blur);
}

static double ratio(double mass, double total)
{
    return mass / MAX(total, 1e-200);
}

static bool iterate(TransportSolver *solver, int iterations, Error *err)
{
    for (int half = 0; half < 2 * iterations; half++) {
        int side = half % 2;
        const double *masses = solver->ends[side]->masses;
        SIMD(coarse_convolve)(&solver->gaussian, solver->scalings[!side], solver->totals);
        for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
            solver->scalings[side][voxel] = ratio(masses[voxel], solver->totals[voxel]);
        if (!task_continue(err))
            return false;
    }
    return true;
}

// Carries the solution over to half the blur, unless the mass travels too far for doubles to hold that.
static bool halve_blur(TransportSolver *solver)
{
    const double *masses = solver->ends[1]->masses;
    double *scalings = solver->scalings[1], least = INFINITY, most = 0;
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++) {
        if (masses[voxel] > 0) {
            least = MIN(least, scalings[voxel] / masses[voxel]);
            most = MAX(most, scalings[voxel] / masses[voxel]);
        }
    }
    double middle = sqrt(least) * sqrt(most);
    if (!(most < LARGEST_SCALING * middle))
        return false;
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++) {
        double potential = ratio(scalings[voxel] / middle, masses[voxel]);
        scalings[voxel] = masses[voxel] * potential * potential;
    }
    return true;
}

static bool solve_plan(TransportSolver *solver, Error *err)
{
    memcpy(solver->scalings[1], solver->ends[1]->masses, sizeof solver->scalings[1]);
    double blur = FIRST_BLUR;
    set_blur(solver, blur);
    while (blur > LAST_BLUR) {
        if (!iterate(solver, ITERATIONS_PER_BLUR, err))
            return false;
        if (!halve_blur(solver))
            break;
        blur /= 2;
        set_blur(solver, blur);
    }
    return iterate(solver, LAST_ITERATIONS, err);
}

// Adds `sign` times the mean destination of each voxel, under a plan whose far side has these scalings.
static void add_destinations(TransportSolver *solver, const double *far_scalings, double sign, Vec3 *destinations)
{
    SIMD(coarse_convolve)(&solver->gaussian, far_scalings, solver->totals);
    for (int axis = 0; axis < 3; axis++) {
        for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
            solver->weighted[voxel] = far_scalings[voxel] * coarse_coordinates(voxel).at[axis];
        SIMD(coarse_convolve)(&solver->gaussian, solver->weighted, solver->sums);
        for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
            destinations[voxel].at[axis] += sign * ratio(solver->sums[voxel], solver->totals[voxel]);
    }
}

// Blur draws every destination toward the middle of the solid. It does the same when a solid is moved onto itself,
// so that plan's destinations are taken off.
static void remove_bias(TransportSolver *solver, int side)
{
    const double *masses = solver->ends[side]->masses;
    double *scalings = solver->scalings[side];
    memcpy(scalings, masses, sizeof solver->scalings[side]);
    for (int i = 0; i < SELF_ITERATIONS; i++) {
        SIMD(coarse_convolve)(&solver->gaussian, scalings, solver->totals);
        for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
            scalings[voxel] = sqrt(scalings[voxel] * ratio(masses[voxel], solver->totals[voxel]));
    }
    add_destinations(solver, scalings, -1, solver->destinations[side]);
}

static void find_destinations(TransportSolver *solver)
{
    for (int side = 0; side < 2; side++) {
        for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
            solver->destinations[side][voxel] = coarse_coordinates(voxel);
        add_destinations(solver, solver->scalings[!side], 1, solver->destinations[side]);
    }
    for (int side = 0; side < 2; side++)
        remove_bias(solver, side);
}

static bool list_samples(const TransportSolver *solver, int side, Transport *out, Error *err)
{
    const CoarseVoxels *own = solver->ends[side], *other = solver->ends[!side];
    out->samples[side] = mem_alloc(COARSE_COUNT, sizeof(MassSample), err);
    if (!out->samples[side])
        return false;
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++) {
        if (own->masses[voxel] == 0)
            continue;
        MassSample *sample = &out->samples[side][out->counts[side]++];
        sample->mass = (float)own->masses[voxel];
        vec3_store(sample->ends[side], coarse_to_grid(own, coarse_coordinates(voxel)));
        vec3_store(sample->ends[!side], coarse_to_grid(other, solver->destinations[side][voxel]));
    }
    return true;
}

static void measure_moments(const CoarseVoxels *voxels, Vec3 *centre, Vec3 *deviation)
{
    for (int axis = 0; axis < 3; axis++) {
        double mean = 0, square = 0;
        for (int voxel = 0; voxel < COARSE_COUNT; voxel++) {
            double at = coarse_to_grid(voxels, coarse_coordinates(voxel)).at[axis];
            mean += voxels->masses[voxel] * at;
            square += voxels->masses[voxel] * at * at;
        }
        centre->at[axis] = mean;
        deviation->at[axis] = sqrt(MAX(square - mean * mean, 0.25));
    }
}

static double measure_residual(const Transport *transport)
{
    const AffineFit *affine = &transport->affine;
    double sizes[2] = {vec3_length(affine->deviations[0]), vec3_length(affine->deviations[1])}, squared = 0;
    for (size_t i = 0; i < transport->counts[0]; i++) {
        const MassSample *sample = &transport->samples[0][i];
        Vec3 start = vec3_scale(vec3_sub(vec3_load(sample->ends[0]), affine->centres[0]), 1 / sizes[0]);
        Vec3 move = vec3_add_scaled(start, vec3_sub(vec3_load(sample->ends[1]), affine->centres[1]), -1 / sizes[1]);
        squared += sample->mass * vec3_dot(move, move);
    }
    return sqrt(squared) * (sizes[0] + sizes[1]) / 2;
}

bool transport_solve(const CoarseVoxels *from, const CoarseVoxels *to, Transport *out, Error *err)
{
    *out = (Transport){0};
    TransportSolver *solver = mem_alloc(1, sizeof *solver, err);
    if (!solver)
        return false;
    solver->ends[0] = from;
    solver->ends[1] = to;
    bool ok = solve_plan(solver, err);
    if (ok)
        find_destinations(solver);
    ok = ok && list_samples(solver, 0, out, err) && list_samples(solver, 1, out, err);
    mem_free(solver);
    if (!ok) {
        transport_free(out);
        return false;
    }
    for (int side = 0; side < 2; side++)
        measure_moments(side ? to : from, &out->affine.centres[side], &out->affine.deviations[side]);
    out->residual = measure_residual(out);
    assert(out->counts[0] > 0 && out->counts[1] > 0 && isfinite(out->residual));
    return true;
}

void transport_free(Transport *transport)
{
    mem_free(transport->samples[0]);
    mem_free(transport->samples[1]);
    *transport = (Transport){0};
}
