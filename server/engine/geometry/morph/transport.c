#include "geometry/morph/transport.h"

#include "base/compute.h"
#include "geometry/morph/heat.h"

// The kernel is exp(−r²/blur), with r in lots. Sinkhorn's iteration converges quickly only from a coarser solution.
#define FIRST_BLUR 48.0
#define LAST_BLUR 1.5
// Halving the blur squares the scalings, and must stop while the ratios of their squares still fit a double.
#define LARGEST_SCALING 1e70

enum { ITERATIONS_PER_BLUR = 15, LAST_ITERATIONS = 60, SELF_ITERATIONS = 8 };

typedef struct Solver {
    const Body *bodies[2];
    Heat heat;
    double scalings[2][LOT_COUNT]; // The plan takes scalings[0][i]·kernel(i, j)·scalings[1][j] from lot i to lot j.
    double totals[LOT_COUNT], weighted[LOT_COUNT], sums[LOT_COUNT];
    Vec3 images[2][LOT_COUNT]; // Where among the other body's lots each lot goes.
} Solver;

static void set_blur(Solver *solver, double blur)
{
    for (int i = 0; i < LOTS; i++)
        for (int j = 0; j < LOTS; j++)
            solver->heat.kernel[i][j] = exp(-(i - j) * (i - j) / blur);
}

static double ratio(double mass, double total)
{
    return mass / MAX(total, 1e-200);
}

static bool iterate(Solver *solver, int iterations, Error *err)
{
    for (int half = 0; half < 2 * iterations; half++) {
        int side = half % 2;
        const double *masses = solver->bodies[side]->masses;
        SIMD(heat_spread)(&solver->heat, solver->scalings[!side], solver->totals);
        for (int lot = 0; lot < LOT_COUNT; lot++)
            solver->scalings[side][lot] = ratio(masses[lot], solver->totals[lot]);
    }
    return task_continue(err);
}

// Carries the solution over to half the blur, unless the mass travels too far for doubles to hold that.
static bool sharpen(Solver *solver)
{
    const double *masses = solver->bodies[1]->masses;
    double *scalings = solver->scalings[1], least = INFINITY, most = 0;
    for (int lot = 0; lot < LOT_COUNT; lot++) {
        if (masses[lot] > 0) {
            least = MIN(least, scalings[lot] / masses[lot]);
            most = MAX(most, scalings[lot] / masses[lot]);
        }
    }
    double middle = sqrt(least) * sqrt(most);
    if (!(most < LARGEST_SCALING * middle))
        return false;
    for (int lot = 0; lot < LOT_COUNT; lot++) {
        double potential = ratio(scalings[lot] / middle, masses[lot]);
        scalings[lot] = masses[lot] * potential * potential;
    }
    return true;
}

static bool solve_plan(Solver *solver, Error *err)
{
    memcpy(solver->scalings[1], solver->bodies[1]->masses, sizeof solver->scalings[1]);
    double blur = FIRST_BLUR;
    for (set_blur(solver, blur); blur > LAST_BLUR; set_blur(solver, blur /= 2)) {
        if (!iterate(solver, ITERATIONS_PER_BLUR, err))
            return false;
        if (!sharpen(solver))
            break;
    }
    return iterate(solver, LAST_ITERATIONS, err);
}

// Adds `sign` times the mean destination of each lot, under a plan whose far side has these scalings.
static void add_destinations(Solver *solver, const double *far_scalings, double sign, Vec3 *images)
{
    SIMD(heat_spread)(&solver->heat, far_scalings, solver->totals);
    for (int axis = 0; axis < 3; axis++) {
        for (int lot = 0; lot < LOT_COUNT; lot++)
            solver->weighted[lot] = far_scalings[lot] * lot_at(lot).at[axis];
        SIMD(heat_spread)(&solver->heat, solver->weighted, solver->sums);
        for (int lot = 0; lot < LOT_COUNT; lot++)
            images[lot].at[axis] += sign * ratio(solver->sums[lot], solver->totals[lot]);
    }
}

// Blur draws every destination toward the middle of the body. It does the same when a body is moved onto itself,
// so that plan's destinations are taken off (Feydy and others, 2019).
static void remove_bias(Solver *solver, int side)
{
    const double *masses = solver->bodies[side]->masses;
    double *scalings = solver->scalings[side];
    memcpy(scalings, masses, sizeof solver->scalings[side]);
    for (int i = 0; i < SELF_ITERATIONS; i++) {
        SIMD(heat_spread)(&solver->heat, scalings, solver->totals);
        for (int lot = 0; lot < LOT_COUNT; lot++)
            scalings[lot] = sqrt(scalings[lot] * ratio(masses[lot], solver->totals[lot]));
    }
    add_destinations(solver, scalings, -1, solver->images[side]);
}

static void find_images(Solver *solver)
{
    for (int side = 0; side < 2; side++) {
        for (int lot = 0; lot < LOT_COUNT; lot++)
            solver->images[side][lot] = lot_at(lot);
        add_destinations(solver, solver->scalings[!side], 1, solver->images[side]);
    }
    for (int side = 0; side < 2; side++)
        remove_bias(solver, side);
}

static bool pack_parcels(const Solver *solver, int side, Transport *out, Error *err)
{
    const Body *own = solver->bodies[side], *other = solver->bodies[!side];
    if (!(out->parcels[side] = mem_alloc(LOT_COUNT, sizeof(Parcel), err)))
        return false;
    for (int lot = 0; lot < LOT_COUNT; lot++) {
        if (own->masses[lot] == 0)
            continue;
        Parcel *parcel = &out->parcels[side][out->counts[side]++];
        parcel->mass = (float)own->masses[lot];
        vec3_store(parcel->ends[side], body_lot_place(own, lot_at(lot)));
        vec3_store(parcel->ends[!side], body_lot_place(other, solver->images[side][lot]));
    }
    return true;
}

static void measure_spread(const Body *body, Vec3 *centre, Vec3 *spread)
{
    for (int axis = 0; axis < 3; axis++) {
        double mean = 0, square = 0;
        for (int lot = 0; lot < LOT_COUNT; lot++) {
            double at = body_lot_place(body, lot_at(lot)).at[axis];
            mean += body->masses[lot] * at;
            square += body->masses[lot] * at * at;
        }
        centre->at[axis] = mean;
        spread->at[axis] = sqrt(MAX(square - mean * mean, 0.25));
    }
}

static double measure_unlikeness(const Transport *transport)
{
    const Stretch *stretch = &transport->stretch;
    double sizes[2] = {vec3_length(stretch->spreads[0]), vec3_length(stretch->spreads[1])}, squared = 0;
    for (size_t i = 0; i < transport->counts[0]; i++) {
        const Parcel *parcel = &transport->parcels[0][i];
        Vec3 start = vec3_scale(vec3_sub(vec3_load(parcel->ends[0]), stretch->centres[0]), 1 / sizes[0]);
        Vec3 move = vec3_add_scaled(start, vec3_sub(vec3_load(parcel->ends[1]), stretch->centres[1]), -1 / sizes[1]);
        squared += parcel->mass * vec3_dot(move, move);
    }
    return sqrt(squared) * (sizes[0] + sizes[1]) / 2;
}

bool transport_solve(const Body *from, const Body *to, Transport *out, Error *err)
{
    *out = (Transport){0};
    Solver *solver = mem_alloc(1, sizeof *solver, err);
    if (!solver)
        return false;
    solver->bodies[0] = from;
    solver->bodies[1] = to;
    bool done = solve_plan(solver, err);
    if (done)
        find_images(solver);
    for (int side = 0; side < 2; side++) {
        done = done && pack_parcels(solver, side, out, err);
        measure_spread(solver->bodies[side], &out->stretch.centres[side], &out->stretch.spreads[side]);
    }
    mem_free(solver);
    out->unlikeness = measure_unlikeness(out);
    if (!done)
        transport_free(out);
    return done;
}

void transport_free(Transport *transport)
{
    mem_free(transport->parcels[0]);
    mem_free(transport->parcels[1]);
    *transport = (Transport){0};
}
