// What one viewer holds of a world, and what is pending. One thread at a time may use a plan.
#pragma once

#include "geometry/mesher/coverage.h"
#include "kinds/kind.h"

// What names a mesh to the client.
typedef struct ChunkId {
    int64_t origin[3];
    int level;
} ChunkId;

// A chunk that may have triangles.
typedef struct PlannedChunk {
    ChunkKey key;
    uint64_t fingerprint;
    uint64_t shown; // The hash of the mesh that the client has in its place, or 0.
    bool stale;     // That mesh, or the lack of one, may be out of date.
} PlannedChunk;

typedef struct PendingChunk {
    PlannedChunk *chunk;
    bool is_edited; // Edits have changed it since the last plan.
    double squared_distance;
} PendingChunk;

// Starts as {0}.
typedef struct Plan {
    Coverage coverage;
    PlannedChunk *chunks; // Sorted by place.
    size_t chunk_count;
    PendingChunk *pending; // The chunks that are stale: the edited ones, then the rest, each nearest first.
    size_t pending_count, edited_count;
    size_t sent;    // Those before this are no longer stale.
    ChunkId *drops; // For the next commit.
    size_t drop_count;
} Plan;

// Plans for `coverage` of the scene's world. `former` is the scene that the plan was last made for, if that differs at
// most in its revision, or else NULL. With it, edits cost only the chunks that they reach, and a ball that has moved
// only its rim. The drops must have been committed. On failure the plan is unchanged.
MUST_USE bool plan_update(Plan *plan, const Coverage *coverage, const Scene *scene, const Scene *former, Vec3 eye,
                          Error *err);

// Records that the client has the next pending chunk's mesh, which has this hash, or for 0 that there is none.
void plan_mark_sent(Plan *plan, uint64_t hash);

size_t plan_bytes(const Plan *plan);
void plan_free(Plan *plan);
