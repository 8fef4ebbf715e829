// What the viewer holds: the meshes or the picture that it shows, and those that wait for a commit.
#pragma once

#include "client/view/link.h"
#include "client/view/ray.h"
#include "render/painter.h"

// A chunk, or a whole frame's mesh.
typedef struct HeldMesh {
    WireHeader header;
    Mesh mesh;   // Kept for ray tests.
    Box bounds;  // In the world.
    GpuMesh gpu; // Filled in when it first comes into view.
    bool moved;  // `mesh` has newer vertices than `gpu`.
    bool dropped;
} HeldMesh;

typedef struct HeldMeshes {
    HeldMesh *items;
    size_t count;
} HeldMeshes;

// Starts as {0}.
typedef struct Stage {
    HeldMeshes shown; // Sorted by level and origin.
    HeldMeshes waiting;
    Image picture, waiting_picture;
    Box bounds;
    size_t triangle_count;
} Stage;

// Takes over the mesh or picture of a binary message.
MUST_USE bool stage_add(Stage *stage, Event *event, Error *err);

// Forgets what waits. What is shown goes at the next commit, so that the window is never blank in between.
void stage_start_over(Stage *stage);

// `drop` is the commit's list.
MUST_USE bool stage_commit(Stage *stage, const cJSON *drop, Error *err);

// The nearest surface shown within `reach`. The ray is in the world.
Hit stage_hit(const Stage *stage, Ray ray, double reach);

void stage_free(Stage *stage);
