// What one viewer holds of a world, and what it is owed. One thread at a time may use a plan.
#pragma once

#include "kinds/kind.h"
#include "stream/coverage.h"

// What names a mesh to the client.
typedef struct Place {
    int64_t origin[3];
    int level;
} Place;

// A chunk that may have triangles.
typedef struct Piece {
    ChunkKey key;
    uint64_t fingerprint;
    bool shown; // The client has a mesh in its place.
    bool owed;  // That mesh, or the lack of one, may be out of date.
} Piece;

typedef struct Debt {
    Piece *piece;
    double squared_distance;
} Debt;

// Starts as {0}.
typedef struct Plan {
    Coverage coverage;
    Piece *pieces; // Sorted by place.
    size_t piece_count;
    Debt *debts; // The pieces that are owed, nearest first. Those before `paid` no longer are.
    size_t debt_count, paid;
    Place *drops; // For the next commit.
    size_t drop_count;
} Plan;

// Plans for `coverage` of the scene's world. If the plan was last made for the same scene, a ball that has moved costs
// only its rim. The drops must have been committed. On failure the plan is unchanged.
MUST_USE bool plan_update(Plan *plan, const Coverage *coverage, const Scene *scene, bool same_scene, Vec3 eye,
                          Error *err);

// Records that the next debt's mesh was sent, or that it has none.
void plan_pay(Plan *plan, bool has_mesh);

size_t plan_bytes(const Plan *plan);
void plan_free(Plan *plan);
