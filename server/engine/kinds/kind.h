// A kind: a surface that changes over time. Each is one self-describing file, listed in kinds.c.
#pragma once

#include <stdatomic.h>

#include "formats/format.h"
#include "geometry/finish/finish.h"
#include "geometry/mesher/chunk.h"
#include "geometry/region.h"
#include "kinds/asset_source.h"
#include "params/params.h"
#include "render/camera_motion.h"

// The parameters that every kind has.
typedef struct Common {
    double time;
    int64_t frames; // PARAM_UNSET if left out.
    double fps;
    int64_t width, height;
    Vec3 eye, target, up; // NaN, if left out, until the camera is placed.
    double fov;
    int projection; // A CameraProjection.
    double orbit;
    const cJSON *camera_path;
    int64_t samples;
    ColorChoice background, color;
    int lighting;      // A Lighting.
    Vec3 sun;          // Its azimuth and elevation in degrees, or NaN.
    int ground;        // True, false, or -1 if left out.
    int vertex_colors; // Likewise.
} Common;

extern const ParamTable common_params, finish_params;

typedef struct Kind Kind;

// A kind with its parameters. It is checked, then prepared, and never changed again, so any number of threads may then
// make frames from it at once.
typedef struct Scene {
    const Kind *kind;
    AssetSource assets;
    cJSON *given; // What the user gave, untouched.

    // What is in force: that, the defaults, and what the kind chose for automatic parameters.
    Common common;
    CameraMotion motion;
    Finish finish;
    void *params;                       // The struct that the kind's table describes.
    void *format_options[MOST_FORMATS]; // Likewise, by format_options_index().

    void *state; // The kind's own: `state_size` bytes, zeroed.
    Notes notes;
    atomic_int *sharers; // How many scenes own all of this together. See scene_revise().

    // Set by Kind.check. They are the surface's; scene_duration() and scene_pictures_move() allow for the camera too.
    double duration; // Of the whole animation, in seconds; 0 if it has no end.
    bool rests;      // Every frame past `duration` equals the last one.
    bool moves;      // False promises that every frame is the same.
    Vec3 velocity;   // Of a window that scrolls through a world, in cells a second.
    bool draws_mesh; // Pictures are of the mesh. It starts true, unless there is a Kind.picture and nothing to finish.

    // Set by Kind.check, for a kind that has a World.
    const char *world_name; // Of the stored world that it shows, or NULL.
    cJSON *ground;          // Then `given`, with the parameters that the world fixes.
    EditLog *log;           // That world's, or one that starts with the scene's own edits.
    int64_t revision;       // Of the log.

    // Set by Kind.prepare; `bounds` may be left to Kind.aim.
    Box bounds;          // What the camera frames: the whole animation, in the meshes' space.
    AssetSpace space;    // What the input's file declares. It orients the camera, and a GLB's node.
    Look look;           // The user's colours are filled in already.
    const char *method;  // For `stats.method`, or NULL.
    bool keeps_topology; // Frames differ only in their positions and normals.
    bool has_animation;  // Kind.animate gives all the frames at once. `keeps_topology` implies it.
} Scene;

// All that varies from one frame of a scene to the next.
typedef struct FrameRequest {
    double time;
    Vec3 drift;     // Added to how far the window has scrolled, so that a stream's change of speed causes no jump.
    unsigned parts; // FrameParts.
    View view;      // For the parts that are pictures.
    const Frame *surface; // One that already has the mesh for this time and drift, or NULL.
    bool with_animation;  // For estimates: the caller also holds the result of Kind.animate, if there is one.

    // For a World's mesh: the samples of a tile, in place of the window's, and which of its sides to cap, as in
    // ChunkKey.
    const Region *region;
    unsigned caps;
} FrameRequest;

// In bytes, at most.
typedef struct MemoryEstimate {
    size_t setup;      // What preparing takes, and what frames then share: assets and cached set-ups.
    size_t frame;      // What making one frame takes besides, results included.
    size_t mesh, grid; // The sizes of those results, for whoever goes on to draw or encode them. Heights are a grid.
    bool has_parts;    // The mesh may have several, which take more memory to finish.
} MemoryEstimate;

// Fills in its part of *out, and may add notes to it. The caller frees *out, after a failure too.
typedef bool FrameMaker(const Scene *scene, const FrameRequest *request, Frame *out, Error *err);

// A surface without end, which a stream sends in chunks. Many threads may call these at once on a prepared scene.
// Boxes and keys are in world cells. Cameras, `bounds` and `look` are relative to the window's low corner, which
// moves at the scene's `velocity`.
typedef struct World {
    // What a job would show at time 0, in whole cells, and whether its sides are capped.
    Box (*window)(const Scene *scene);
    bool (*is_closed)(const Scene *scene);

    // How far pictures reach from the eye, or 0 if they show the window.
    double (*view_distance)(const Scene *scene);

    // False promises that no chunk inside the box has triangles, at any level, unless it has caps. Quick.
    bool (*may_hold_surface)(const Scene *scene, Box box);

    // Raises the box's bottom and lowers its top, by whole cells, as far as surface can be ruled out. Quick.
    Box (*narrow_to_surface)(const Scene *scene, Box box);

    // Equal keys with equal fingerprints give equal chunks, even in different scenes. Quick.
    uint64_t (*fingerprint)(const Scene *scene, const ChunkKey *key);

    // The same for a chunk before its occlusion. It is 0 unless edits are near enough to change that alone. Quick.
    uint64_t (*shape_fingerprint)(const Scene *scene, const ChunkKey *key);

    // Both work on the calling thread alone. The first leaves *out empty on failure. The second adds any occlusion, for
    // which it reads only the mesh's positions and normals.
    bool (*chunk)(const Scene *scene, const ChunkKey *key, Chunk *out, Error *err);
    bool (*occlude)(const Scene *scene, const ChunkKey *key, Mesh *mesh, Error *err);

    // Where in `state` the snapshot of its log is. The rest of `state` must still work if it is copied elsewhere.
    Edits *(*edits)(const Scene *scene);
} World;

// Results must depend only on the parameters and the frame request.
struct Kind {
    const char *name;
    const char *help;
    const char *when_empty; // The likely cause of a mesh with no triangles, for a note.
    ParamTable params;
    size_t state_size;
    bool immersive; // A viewer does best to fly through it, rather than to orbit it.

    // Quick, as a request waits for it: checks parameters against each other and against the assets' summaries.
    // The assets named exist and have the right type. May fill in automatic parameters.
    bool (*check)(Scene *scene, Error *err);

    // Quick. Asked before preparing, and again afterwards, when a kind may know better.
    MemoryEstimate (*estimate_memory)(const Scene *scene, const FrameRequest *request);

    // Loads assets and does one-off set-up. Fills in the remaining automatic parameters.
    bool (*prepare)(Scene *scene, Error *err);

    // Frees what `state` holds, however far the others got.
    void (*close)(Scene *scene);

    FrameMaker *mesh; // Before it is finished. It sets the frame's `cut` if the mesh can meet the sides of a grid.

    // The rest are optional.

    // Set-up that only a camera needs, and that a bare mesh should not wait for. It follows `prepare`.
    bool (*aim)(Scene *scene, Error *err);

    FrameMaker *grid, *heights;

    // The whole animation of a scene that has one. The caller frees *out, after a failure too.
    bool (*animate)(const Scene *scene, MeshAnimation *out, Error *err);

    // A picture made some other way than by drawing the mesh. It names its renderer.
    FrameMaker *picture;

    // Adds attribute_occlusion to a frame's mesh, finished or not, in place of mesh_occlude().
    bool (*occlude)(const Scene *scene, const FrameRequest *request, Mesh *mesh, Error *err);

    // Before the mesh's pixels are drawn under the style's own sky: may adjust the look, and add scenery to *out.
    bool (*add_scenery)(const Scene *scene, const FrameRequest *request, Look *look, Scenery *out, Error *err);

    // Ready-made parameter sets to show under `/v1/kinds`: {"NAME": {"help", "params"}}.
    cJSON *(*presets)(void);

    const char *const *materials; // The names of those that its surface is made of, NULL-terminated.

    const World *world;
};

// NULL-terminated.
extern const Kind *const kinds[];

// The error lists the kinds.
MUST_USE const Kind *kind_find(const char *name, Error *err);

bool kind_supports(const Kind *kind, const Format *format);

// All the parameters that a kind takes: its own, the finishing stage's, the common ones and the formats'.
typedef struct ParamGroups {
    ParamGroup at[3 + MOST_FORMATS];
    size_t count;
} ParamGroups;

// With the values of `scene`, or none for NULL.
ParamGroups kind_param_groups(const Kind *kind, const Scene *scene);

// {"name", "description", "formats": [NAME…], "schema": the parameters' JSON Schema}, what a viewer needs to
// know ("animated", "endless", "best_as", "navigation") and, if any, "presets".
cJSON *kind_describe(const Kind *kind);

// {"kinds": […], "formats": [{"name", "media_type", "description", "picture", "animated"}…]}.
cJSON *kinds_describe(void);

// Adds one parameter, as typed in a query, to a JSON object.
MUST_USE bool kind_param_from_text(const Kind *kind, const char *name, const char *text, cJSON *params, Error *err);
