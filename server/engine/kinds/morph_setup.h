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
#include "geometry/morph/solid.h"
#include "geometry/morph/timeline.h"
#include "kinds/scene.h"

enum { MOST_MESHES = 256 };

typedef enum MorphMethod { METHOD_AUTO, METHOD_VERTEX, METHOD_FIELD, METHOD_RIGID } MorphMethod;

// All that the cached values depend on.
typedef struct MorphSpec {
    MorphMethod method;
    Align align;
    int resolution;
    size_t count;
    char names[MOST_MESHES][72]; // An asset's id stands for its content.
    size_t frames[MOST_MESHES];  // Which of that asset's meshes.
    Vec3 rotations[MOST_MESHES];
    bool plays_shape_keys;            // The meshes are one asset with none of them, and then with each in turn:
    uint32_t shape_keys[MOST_MESHES]; // these, from the second mesh on.
} MorphSpec;

// What needs a look at every mesh: `topology` for a vertex or a rigid morph, or else `alignment`.
typedef struct MorphPlan {
    MorphMethod method; // Not auto.
    AssetSpace space;   // The first mesh's, in whose coordinates the frames are.
    PoseTopology topology;
    Alignment alignment;
    bool has_colors;         // Some mesh has, in its vertices or its materials.
    size_t most_image_bytes; // Of any one mesh's textures, in their files.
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
    size_t key_meshes; // Of a field morph's animation, or 0 if it is to have none.
    size_t most_source_bytes, most_vertices, most_triangles; // Of any one mesh.

    Digest digest; // Of the spec.
    CacheEntry *plan_entry, *outline_entry;
    const MorphPlan *plan; // NULL until the scene is prepared.

    MorphPin keyframe_pins[2]; // For even and odd meshes, so that the one that two pairs share stays.
    MorphPin pair_pin, drawing_pin;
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

static inline bool morph_blends_poses(const MorphPlan *plan)
{
    return plan->method != METHOD_FIELD;
}

// One of the list. `space` may be NULL. On failure *out is empty.
MUST_USE bool morph_load_mesh(const Scene *scene, size_t index, Mesh *out, AssetSpace *space, Error *err);

// One of a morph's cached values, as the function that builds it is told of it.
typedef struct MorphPart {
    const Scene *scene;
    size_t index;             // Of the mesh, or of a pair's first mesh. Else 0.
    const void *keyframes[2]; // A pair's.
} MorphPart;

// A value for the whole list, which is built from a MorphPart.
MUST_USE CacheEntry *morph_get_shared(const Scene *scene, const CacheType *type, Error *err);

// The kind's function of this name.
void morph_close(Scene *scene);

// That of the mesh's file, or of its shape key.
MUST_USE bool morph_pose_name(const Scene *scene, size_t index, PoseName *out, Error *err);

// A mesh's Pose, or its MorphSolid, for the caller to release. NULL on failure.
MUST_USE CacheEntry *morph_keyframe(const Scene *scene, size_t index, Error *err);

typedef struct MorphSolid {
    Solid solid;
    Notes notes; // About its textures.
} MorphSolid;

// For poses: the topology, with its textures and what mesh_prepare_drawing() adds.
typedef struct MorphDrawing {
    Mesh mesh;
    Notes notes;
} MorphDrawing;

// For the caller to release. NULL on failure.
MUST_USE CacheEntry *morph_drawing(const Scene *scene, Error *err);

// What a frame holds while it is made. It starts as {0}, and needs morph_segment_release() however far it got.
typedef struct MorphSegment {
    CacheEntry *keyframes[2], *pair;
} MorphSegment;

// The keyframes `from` and the next, and their NormalTerms, RigidPair or FieldPair.
MUST_USE bool morph_segment_get(const Scene *scene, size_t from, MorphSegment *out, Error *err);
void morph_segment_release(MorphSegment *segment);
