// What a morph works out before its frames, and keeps in the context's cache.
//
// Preparing makes only a small plan for the whole list. A frame gets its two keyframes (solids or poses), and what
// joins them, from the cache, so it costs its own pair however long the list is.
#pragma once

#include <stdatomic.h>

#include "base/digest.h"
#include "geometry/morph/alignment.h"
#include "geometry/morph/pose_blend.h"
#include "geometry/morph/shapes.h"
#include "geometry/morph/timeline.h"
#include "kinds/scene.h"

enum { MOST_MESHES = 256 };

typedef enum MorphMethod { METHOD_AUTO, METHOD_VERTEX, METHOD_FIELD } MorphMethod;

// All that the cached values depend on.
typedef struct MorphSpec {
    MorphMethod method;
    Align align;
    int resolution;
    size_t count;
    char names[MOST_MESHES][72]; // An asset's id stands for its content.
    size_t frames[MOST_MESHES];  // Which of that asset's meshes.
    Vec3 rotations[MOST_MESHES];
} MorphSpec;

// What needs a look at every mesh: `topology` for a vertex morph, or else `alignment`.
typedef struct MorphPlan {
    bool by_vertex;
    AssetSpace space; // The first mesh's, in whose coordinates the frames are.
    PoseTopology topology;
    Alignment alignment;
} MorphPlan;

// Holds the value that the latest frame used, so that the next one finds it even if the cache has no room for it.
// Frames on several threads may displace each other's, which changes no result.
typedef struct MorphPin {
    _Atomic(CacheEntry *) entry;
    atomic_size_t index;
} MorphPin;

typedef struct MorphState {
    MorphSpec spec;
    Timeline timeline;
    size_t most_source_bytes, most_vertices, most_triangles; // Of any one mesh.

    Digest digest; // Of the spec.
    CacheEntry *plan_entry, *outline_entry;
    const MorphPlan *plan; // NULL until the scene is prepared.

    MorphPin keyframe_pins[2]; // For even and odd meshes, so that the one that two pairs share stays.
    MorphPin pair_pin;
} MorphState;

extern const char *const morph_shape_names[];

// SHAPE_COUNT for an asset's id.
Shape morph_shape_named(const char *name);

// Sets the state's `plan`, from its spec.
MUST_USE bool morph_hold_plan(Scene *scene, Error *err);

static inline const MorphPlan *morph_plan(const Scene *scene)
{
    return ((const MorphState *)scene->state)->plan;
}

// The kind's functions of these names.
MUST_USE bool morph_aim(Scene *scene, Error *err);
void morph_close(Scene *scene);

// A mesh's pose_positions(), or its Solid, for the caller to release. NULL on failure.
MUST_USE CacheEntry *morph_keyframe(const Scene *scene, size_t index, Error *err);

// What a frame holds while it is made. It starts as {0}, and needs morph_segment_release() however far it got.
typedef struct MorphSegment {
    CacheEntry *keyframes[2], *pair;
} MorphSegment;

// The keyframes `from` and the next, and their NormalTerms or FieldPair.
MUST_USE bool morph_segment_get(const Scene *scene, size_t from, MorphSegment *out, Error *err);
void morph_segment_release(MorphSegment *segment);
