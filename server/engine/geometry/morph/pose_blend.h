// The vertex morph: poses of one model, blended point by point. What is made is never changed, so any number of threads
// may take frames from it.
#pragma once

#include "base/simd.h"
#include "geometry/morph/mesh_list.h"
#include "geometry/morph/pose_normals.h"

// What all the poses have in common.
typedef struct PoseTopology {
    Mesh mesh;        // The first pose's triangles, parts, attributes and hard edges. It has no positions or normals.
    uint32_t *groups; // Vertices with equal groups share a normal.
    Box bounds;       // Around all the points of all the poses.
    Mesh first;       // The first pose as it came, if another numbers its points differently. Else empty.
    CarriedNormal *carried; // For each vertex, if the first pose has normals of its own.
    bool colors_vary;       // Then `mesh` has colours, which are white if the first pose has none.
    bool shrinks;           // Straight lines from some pose to the next would visibly shrink the model.
} PoseTopology;

static inline NormalSource pose_normal_source(const PoseTopology *topology)
{
    return (NormalSource){&topology->mesh, topology->groups, topology->carried};
}

// Each pose is paired with the first by correspondence_find(). Where that finds nothing, *out stays empty if
// `only_if_paired`; else the points are taken in order, and their counts must be equal. On failure *out is empty.
// Uses parallel_for().
MUST_USE bool pose_topology_create(MeshList poses, bool only_if_paired, PoseTopology *out, Error *err);
void pose_topology_free(PoseTopology *topology);

// What one pose has for each of the topology's vertices.
typedef struct Pose {
    float *positions;
    Color *colors; // NULL unless they vary. A pose that has none gets the first one's.
} Pose;

// The caller frees *out, after a failure too.
MUST_USE bool pose_create(const PoseTopology *topology, const Mesh *mesh, Pose *out, Error *err);
void pose_free(Pose *pose);

// For LANES vertices. Edges are linear in t, so an area-weighted normal is
// (1−t)²·terms[0] + t(1−t)·terms[1] + t²·terms[2].
typedef struct NormalTerms {
    float terms[3][3][LANES]; // By term, axis and vertex.
} NormalTerms;

// What gives the normals between two poses' positions, in a block for the caller to free; NULL on failure.
MUST_USE NormalTerms *pose_normal_terms(const PoseTopology *topology, const float *from, const float *to, Error *err);

typedef struct PosePair {
    const Pose *from, *to;
    const NormalTerms *terms; // NULL leaves the mesh without normals.
} PosePair;

// The mesh `t` (0 to 1) of the way along. On failure *out is empty. Uses parallel_for().
MUST_USE bool pose_blend(const PoseTopology *topology, PosePair pair, double t, Mesh *out, Error *err);

// The rest is pose_blend.c's kernel: the one streaming pass that makes a frame.

// A run of vertices that starts at a multiple of LANES.
typedef struct PoseRun {
    const float *from, *to;
    const NormalTerms *terms;
    float *positions, *normals;
    size_t count;
} PoseRun;

SIMD_DECLARE(void, pose_run_blend, (PoseRun run, double t));
