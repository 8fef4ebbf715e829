// The vertex morph: poses of one model, blended point by point.
#pragma once

#include "geometry/mesh.h"

typedef struct NormalTerms NormalTerms;

// Immutable once made, so any number of threads may take frames from it.
typedef struct PoseBlend {
    size_t pose_count;
    Mesh *poses;        // All share the topology and the origin of the first, which owns it.
    NormalTerms *terms; // For each pose but the last, what gives the normals on the way to the next.
    Box bounds;
} PoseBlend;

// The meshes, two or more, must have equal point counts; none is referred to afterwards. Triangles, colours, UVs and
// hard edges are the first one's. On failure *out is empty. Uses parallel_for().
MUST_USE bool pose_blend_create(const Mesh *const *meshes, size_t count, PoseBlend *out, Error *err);
void pose_blend_free(PoseBlend *blend);
size_t pose_blend_bytes(const PoseBlend *blend);

// The mesh `t` (0 to 1) of the way from pose `from` to the next. It shares the blend's topology, so the blend must
// outlive it. On failure *out is empty. Uses parallel_for().
MUST_USE bool pose_blend_frame(const PoseBlend *blend, size_t from, double t, Mesh *out, Error *err);
