// What one viewer holds of a world, and what is pending. One thread at a time may use a plan.
#pragma once

#include "kinds/kind.h"
#include "stream/coverage.h"

// What names a mesh to the client.
typedef struct ChunkId {
    int64_t origin[3];
    int level;
} ChunkId;

// A chunk that may have triangles.
typedef struct PlannedChunk {
    ChunkKey key;
    uint64_t fingerprint;
    bool shown; // The client has a mesh in its place.
    bool stale; // That mesh, or the lack of one, may be out of date.
} PlannedChunk;

typedef struct PendingChunk {
    PlannedChunk *chunk;
    double squared_distance;
} PendingChunk;

// Starts as {0}.
typedef struct Plan {
    Coverage coverage;
    PlannedChunk *chunks; // Sorted by place.
    size_t chunk_count;
    PendingChunk *pending; // The chunks that are stale, nearest first. Those before `sent` no longer are.
    size_t pending_count, sent;
    ChunkId *drops; // For the next commit.
    size_t drop_count;
} Plan;

// Plans for `coverage` of the scene's world. If the plan was last made for the same scene, a ball that has moved costs
// only its rim. The drops must have been committed. On failure the plan is unchanged.
MUST_USE bool plan_update(Plan *plan, const Coverage *coverage, const Scene *scene, bool same_scene, Vec3 eye,
                          Error *err);

// Records that the next pending chunk's mesh was sent, or that it has none.
void plan_mark_sent(Plan *plan, bool has_mesh);

size_t plan_bytes(const Plan *plan);
void plan_free(Plan *plan);
