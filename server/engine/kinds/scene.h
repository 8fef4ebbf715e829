// The one path from parameters to frames, which runs, jobs and streams all take:
// scene_open, scene_estimate_memory, scene_prepare, scene_frame for each moment, scene_close.
#pragma once

#include "kinds/kind.h"
#include "render/outline.h"

// Summed over the calls that are given it.
typedef struct Stats {
    uint64_t vertices, triangles;
    const char *renderer; // NULL if no picture was made.
    double prepare_ms, mesh_ms, render_ms, encode_ms;
    Notes notes;
} Stats;

// Quick: validates `params`, and loads and computes nothing. It takes `params` over, which is NULL if making it ran
// out of memory.
MUST_USE Scene *scene_open(const Kind *kind, cJSON *params, AssetSource assets, Error *err);

// The same for a tileset, whose window may be wider.
MUST_USE Scene *scene_open_for_tiles(const Kind *kind, cJSON *params, AssetSource assets, Error *err);

// Accepts NULL.
void scene_close(Scene *scene);

// A scene like a prepared endless one, but with the edits of this log at this revision. It shares all else, including
// the camera and what scene_params() gives, so it takes next to no time. The two may be closed in either order.
MUST_USE Scene *scene_revise(const Scene *scene, EditLog *log, int64_t revision, Error *err);

// Refuses a camera that looks nowhere. The eye and the target may be NaN.
MUST_USE bool scene_check_camera(const Camera *camera, Error *err);

// Whether the user has set this parameter to other than its default.
bool scene_overrides(const Scene *scene, const char *name);

// The values of the format's own parameters.
const void *scene_format_options(const Scene *scene, const Format *format);

// Calls `visit` with the id of each stored asset that the parameters name, in a field too, as often as they do.
// Stops at the first failure.
MUST_USE bool scene_each_asset(const Scene *scene, bool (*visit)(void *context, const char *id, Error *err),
                               void *context, Error *err);

// Quick: the memory that a frame takes, up to writing it in each of the `wanted` formats in turn. The request's parts
// are joined by those that the formats need.
MemoryEstimate scene_estimate_memory(const Scene *scene, FrameRequest request, const Format *const *wanted,
                                     size_t count);

// Loads assets and settles the automatic parameters. Meshes and grids need no camera; placing one settles `bounds`, and
// the eye and the target if they were left out.
MUST_USE bool scene_prepare(Scene *scene, bool place_camera, Stats *stats, Error *err);

// For a kind: the summary, or the value, of an asset that the parameters name. See AssetSource.
MUST_USE bool scene_describe_asset(const Scene *scene, const char *id, AssetSummary *out, Error *err);
MUST_USE CacheEntry *scene_load_asset(const Scene *scene, const char *id, Error *err);

// For a kind's check, before it fills in automatic parameters: notes_add_unused() for those of these parameters,
// separated by spaces, that the user overrides.
void scene_note_unused(Scene *scene, const char *names, const char *reason);

// For a kind: fills in the eye and the target, if they were left out, to frame this rather than `bounds`.
void scene_aim(Scene *scene, Outline outline);

// Every parameter with its default filled in. The automatic ones are null until the camera is placed.
// It borrows from the scene.
cJSON *scene_params(const Scene *scene);

// How long its pictures last: to the end of the camera's path, or else of the surface's animation. 0 is no end.
double scene_duration(const Scene *scene);

// False promises that every picture is the same.
bool scene_pictures_move(const Scene *scene);

// The view that the parameters describe, once the camera is placed, and before camera_at() moves that.
View scene_view(const Scene *scene);

// The request for these parts of the scene, with its own view at that time; and for those of its first frame.
FrameRequest scene_request_at(const Scene *scene, double time, unsigned parts);
FrameRequest scene_request(const Scene *scene, unsigned parts);

// Whether it is a window onto a World, which can be had in chunks.
bool scene_is_endless(const Scene *scene);

// That window at time 0, in world cells. For another scene it is the point at the origin.
Box scene_window(const Scene *scene);

// Where the camera's space lies in the world.
Vec3 scene_offset(const Scene *scene, const FrameRequest *request);

// How far a scrolling window has moved; and that rounded down to whole cells.
Vec3 scene_scrolled(const Scene *scene, const FrameRequest *request);
Vec3 scene_scrolled_cells(const Scene *scene, const FrameRequest *request);

// The scene must be prepared and must outlive the frame. The caller frees *out with frame_free(); on failure it is
// empty.
MUST_USE bool scene_frame(const Scene *scene, const FrameRequest *request, Frame *out, Stats *stats, Error *err);

// For a prepared scene that has an animation. The caller frees *out with mesh_animation_free(), after a failure too.
MUST_USE bool scene_animation(const Scene *scene, MeshAnimation *out, Stats *stats, Error *err);
