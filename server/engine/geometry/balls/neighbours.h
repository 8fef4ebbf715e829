// A fixed-radius search for the neighbours of eight particles at a time. All reentrant.
//
// Particles are sorted into rows that run along x, and each row is cut into clusters of up to eight, which share a list
// of neighbours (Páll and Hess, "A Flexible Algorithm for Calculating Pair Interactions on SIMD Architectures", 2013).
// Lengths are in a unit that the caller picks: about the distance between neighbours.
#pragma once

#include "base/simd.h"
#include "geometry/particles.h"

enum {
    ROW_WIDTH = 2,
    ROWS_AROUND = 2, // On each side of its own, a cluster's neighbours lie within this many rows.
    NEAR_ROWS = (2 * ROWS_AROUND + 1) * (2 * ROWS_AROUND + 1),
    LONGEST_SEARCH = ROWS_AROUND * ROW_WIDTH,
    LONGEST_CLUSTER = 4,
    MOST_IN_UNIT_CUBE = 8, // Further ones are left out, so that no crowd takes quadratic time.
    MOST_NEAR_IN_ROW = (LONGEST_CLUSTER + 2 * LONGEST_SEARCH + 2) * ROW_WIDTH * ROW_WIDTH * MOST_IN_UNIT_CUBE,
    MOST_NEIGHBOUR_WORDS = NEAR_ROWS * (MOST_NEAR_IN_ROW / LANES + 2),
};

typedef struct ParticleRow {
    uint16_t y, z; // They wrap around. Far rows that so become one only give the search more to reject.
    uint32_t first, end;
} ParticleRow;

typedef struct Cluster {
    uint32_t row, first, count;
} Cluster;

// Starts as {0}.
typedef struct Clusters {
    size_t slots;      // The length of the arrays below, in whole vectors. Those outside any row hold zeros.
    float *at[3];      // x, y and z.
    uint32_t *sources; // The particles' own numbers.
    ParticleRow *rows; // By z, and then y.
    size_t row_count;
    Cluster *all;
    size_t count;
} Clusters;

// The caller frees *out with clusters_free(), after a failure too. Uses parallel_for().
MUST_USE bool clusters_build(const Particles *particles, double unit, Clusters *out, Error *err);
void clusters_free(Clusters *clusters);

// Where a search stands in the rows around one. Clusters are quickest to search for in their order.
typedef struct RowCursors {
    const Cluster *last; // Starts as NULL.
    uint32_t next[NEAR_ROWS], end[NEAR_ROWS];
} RowCursors;

// Lists the particles within `radius` of a cluster's box, its own included, and returns the count of words. A word has
// the number of an aligned vector of slots, above a bit for each of its lanes.
SIMD_DECLARE(size_t, clusters_search,
             (const Clusters *clusters, const Cluster *cluster, float radius, RowCursors *cursors,
              uint32_t words[MOST_NEIGHBOUR_WORDS]));

// A cluster's own values from an array of slots. Spare lanes repeat the first, as other threads may be writing theirs.
ALWAYS_INLINE F32x8 cluster_load(const Cluster *cluster, const float *array)
{
    if (cluster->count == LANES)
        return f32x8_load(array + cluster->first);
    return f32x8_gather(array + cluster->first, LANE_INDICES & WHERE(LANE_INDICES, <, (int32_t)cluster->count));
}

ALWAYS_INLINE void cluster_store(const Cluster *cluster, float *array, F32x8 lanes)
{
    if (cluster->count == LANES)
        f32x8_store(array + cluster->first, lanes);
    else
        memcpy(array + cluster->first, &lanes, cluster->count * sizeof(float));
}
