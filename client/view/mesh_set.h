// What the viewer holds: the meshes or the picture that it shows, and those that wait for a commit.
#pragma once

#include "client/view/ray.h"
#include "client/view/stream_client.h"
#include "render/camera.h"
#include "render/gpu_mesh.h"

// A chunk, or a whole frame's mesh.
typedef struct ResidentMesh {
    WireHeader header;
    Mesh mesh;   // Kept for ray tests.
    Box bounds;  // In the world.
    GpuMesh gpu; // Filled in when it first comes into view.
    bool moved;  // `mesh` has newer vertices than `gpu`.
    bool dropped;
    double fades_in, fades_out; // The clock_now() at which each starts, or 0.
    float fade[2];              // As in Drawable.
} ResidentMesh;

typedef struct ResidentMeshes {
    ResidentMesh *items;
    size_t count;
} ResidentMeshes;

// Starts as {0}.
typedef struct MeshSet {
    ResidentMeshes shown; // Sorted by level and origin.
    ResidentMeshes pending;
    ResidentMeshes fading; // No longer shown, but still drawn.
    Image picture, pending_picture;
    Box bounds;
    size_t triangle_count;
} MeshSet;

// Takes over the mesh or picture of a binary message.
MUST_USE bool mesh_set_add(MeshSet *set, StreamEvent *event, Error *err);

// Forgets what waits. What is shown goes at the next commit, so that the window is never blank in between.
void mesh_set_start_over(MeshSet *set);

// `drop` is the commit's list. A commit that has one, as a change in the levels of detail does, starts a cross-fade.
MUST_USE bool mesh_set_commit(MeshSet *set, const cJSON *drop, Error *err);

// Sets each mesh's `fade` for this clock_now(), and frees those that have faded out. Returns whether any fade goes on.
bool mesh_set_advance_fades(MeshSet *set, double now);

// The nearest surface shown within `reach`. The ray is in the world.
RayHit mesh_set_hit(const MeshSet *set, PickRay ray, double reach);

void mesh_set_free(MeshSet *set);
