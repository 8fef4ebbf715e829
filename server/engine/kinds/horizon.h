// A world out to its `view_distance`, in the chunks that a settled stream shows from the same eye. They are kept in the
// context's cache, so the frames of a film share them. Thread-safe.
#pragma once

#include "base/cache.h"
#include "kinds/kind.h"

// How many cells from the eye the scene's pictures reach; 0 if they show its window or its mesh. The scene need only be
// checked.
double horizon_distance(const Scene *scene);

// About how much memory the chunks take, erring high. The cache holds them, so it counts as set-up. Quick.
size_t horizon_estimate_bytes(const Scene *scene, const FrameRequest *request);

// All chunks that have triangles, in every direction, nearest first.
typedef struct Horizon {
    size_t count;
    Mesh *meshes; // Borrowed. They have any paint, and occlusion in full lighting.
    Box *bounds;  // Of each, with its origin added.
    CacheEntry **entries;
} Horizon;

// The eye and the meshes are in the space of the window's mesh at the request's time, whose zero is Frame.origin. The
// caller frees *out, on failure too.
MUST_USE bool horizon_open(const Scene *scene, const FrameRequest *request, Vec3 eye, Horizon *out, Error *err);
void horizon_free(Horizon *horizon);
