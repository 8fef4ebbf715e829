// A kind: a surface that changes over time. Each is one self-describing file, listed in kinds.c.
#pragma once

#include "formats/format.h"
#include "geometry/chunk.h"
#include "params/params.h"
#include "render/view.h"
#include "store/assets.h"

// The parameters that every kind has.
typedef struct Common {
    double time;
    int64_t frames; // PARAM_UNSET until scene_count_frames().
    double fps;
    int64_t width, height;
    Vec3 eye, target; // NaN, if left out, until the camera is placed.
    Vec3 up;
    double fov;
    int64_t samples;
    ColorChoice background, color;
} Common;

extern const ParamTable common_params;

typedef struct Kind Kind;

// A kind with its parameters. One thread at a time may use it, except where a function says otherwise.
typedef struct Scene {
    const Kind *kind;
    Store *store;
    cJSON *given; // The parameters as the user gave them.
    Common common;
    void *params; // The struct that the kind's table describes.
    void *state;  // The kind's own: `state_size` bytes, zeroed.

    // Set by Kind.check.
    double duration; // Of the whole animation, in seconds; 0 if it has no end.
    bool rests;      // Every frame past `duration` equals the last one.
    bool moves;      // False promises that every frame is the same.
    Vec3 velocity;   // Of a window that scrolls through a world, in cells a second.

    // Added to how far the window has scrolled. A stream sets it, so that a change of speed causes no jump.
    Vec3 drift;

    // Set by Kind.prepare; `bounds` may be left to Kind.aim.
    Box bounds;                     // What the camera frames: the whole animation, in the meshes' space.
    Look look;                      // The user's colours are filled in already.
    const char *method;             // For `stats.method`, or NULL.
    const MeshAnimation *animation; // Where frames differ only in their vertices; else NULL.
} Scene;

// A surface without end, which a stream sends in chunks. Many threads may call these at once on a prepared scene.
// Boxes and keys are in world cells. Cameras, `bounds` and `look` are relative to the window's low corner, which
// moves at the scene's `velocity`.
typedef struct World {
    // What a job would show at time 0, in whole cells, and whether its sides are capped.
    Box (*window)(const Scene *scene);
    bool (*is_closed)(const Scene *scene);

    // False promises that no chunk inside the box has triangles, at any level, unless it has caps. Quick.
    bool (*may_hold_surface)(const Scene *scene, Box box);

    // Equal keys with equal fingerprints give equal chunks, even in different scenes. Quick.
    uint64_t (*fingerprint)(const Scene *scene, const ChunkKey *key);

    // Works on the calling thread alone. On failure *out is empty.
    bool (*chunk)(const Scene *scene, const ChunkKey *key, Chunk *out, Error *err);
} World;

// Results must depend only on the parameters and the time. On failure a function leaves *out empty.
struct Kind {
    const char *name;
    const char *help;
    ParamTable params;
    size_t state_size;

    // Quick, as a request waits for it: checks parameters against each other and against the assets' summaries.
    // The assets named exist and have the right type. May fill in automatic parameters.
    bool (*check)(Scene *scene, Error *err);

    // Quick: the most memory that preparing and then making these FrameParts of one frame takes, results included.
    // *mesh_bytes is the size of a frame's mesh, and *grid_bytes that of its grid, for those who go on to use them.
    size_t (*estimate_bytes)(const Scene *scene, unsigned parts, size_t *mesh_bytes, size_t *grid_bytes);

    // Loads assets and does one-off set-up. Fills in the remaining automatic parameters.
    bool (*prepare)(Scene *scene, Error *err);

    // Frees what `state` holds, however far the others got.
    void (*close)(Scene *scene);

    bool (*mesh)(Scene *scene, double time, Mesh *out, Error *err);

    // The rest are optional.

    // Set-up that only a camera needs, and that a bare mesh should not wait for. It follows `prepare`.
    bool (*aim)(Scene *scene, Error *err);

    // Fills in out->grid and out->borrows_grid.
    bool (*grid)(Scene *scene, double time, Frame *out, Error *err);

    // A picture made some other way than by drawing the mesh. *renderer is "egl" or "cpu".
    bool (*picture)(Scene *scene, double time, const View *view, Image *out, const char **renderer, Error *err);

    // Before the mesh's pixels are drawn under the style's own sky: may adjust the look, and add scenery to *out.
    bool (*dress)(Scene *scene, double time, View *view, Scenery *out, Error *err);

    // Ready-made parameter sets to show under `/v1/kinds`: {"NAME": {"help", "params"}}.
    cJSON *(*presets)(void);

    const World *world;
};

// NULL-terminated.
extern const Kind *const kinds[];

// The error lists the kinds.
MUST_USE const Kind *kind_find(const char *name, Error *err);

bool kind_supports(const Kind *kind, const Format *format);

// {"name", "description", "formats": [NAME…], "schema": the parameters' JSON Schema} and, if any, "presets".
cJSON *kind_describe(const Kind *kind);

// Adds one parameter, as typed in a query, to a JSON object.
MUST_USE bool kind_param_from_text(const Kind *kind, const char *name, const char *text, cJSON *params, Error *err);
