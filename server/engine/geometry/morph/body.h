// One end of a field morph: a solid, and what is measured of it once. Places are in the grid's samples.
#pragma once

#include "base/simd.h"
#include "geometry/morph/census.h"
#include "geometry/morph/solid.h"

// Lots a side. Each body has its own lattice of them, stretched over its own box, so a flat or a small body is
// resolved as well as any other.
enum { LOTS = 28, LOT_COUNT = LOTS * LOTS * LOTS };

// How volumes are measured at a grid's full resolution.
#define FINE_CENSUS ((CensusScale){.range = 4, .spacing = 1})

typedef struct Body {
    Grid depth;
    double volume;
    Box box;
    double *masses; // The share of the volume in each lot, x fastest; they add up to 1.
} Body;

// On failure *out is empty. Reentrant; uses parallel_for().
MUST_USE bool body_from_soup(const Soup *soup, const int samples[3], Body *out, Error *err);
void body_free(Body *body);

// Lot (i, j, k) has its centre at the point (i, j, k).
static inline Vec3 body_lot_place(const Body *body, Vec3 lot)
{
    for (int axis = 0; axis < 3; axis++)
        lot.at[axis] = body->box.low.at[axis] + (lot.at[axis] + 0.5) * box_size(body->box).at[axis] / LOTS;
    return lot;
}

static inline Vec3 lot_at(int index)
{
    int row = index / LOTS, plane = row / LOTS;
    return vec3(index % LOTS, row % LOTS, plane);
}

// Fills one plane of `masses` with how full each lot is.
SIMD_DECLARE(void, body_weigh_plane, (Body * body, int z));
