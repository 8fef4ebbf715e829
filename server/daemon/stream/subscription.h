// What one viewer has subscribed to: a scene, a clock and a camera. One thread at a time may use them.
#pragma once

#include "base/budget.h"
#include "kinds/scene.h"
#include "stream/request.h"
#include "worlds/tickets.h"

// What a viewer's scenes may draw on.
typedef struct SceneAccess {
    AssetSource assets;
    Worlds *worlds; // Optional.
    Ticket *ticket; // NULL for the daemon's token.
} SceneAccess;

// A scene and its share of the memory budget. It outlives its replacement while a commit still draws on it.
typedef struct PreparedScene {
    Scene *scene;
    OpenWorld *world;           // The stored one that it shows, or NULL.
    struct PreparedScene *base; // If it is another revision of that one, which then has the reservation.
    Reservation reservation;
    int holders;
} PreparedScene;

// Checks the parameters, which it takes over. The caller holds the result, and goes on to prepare it. It may block.
MUST_USE PreparedScene *prepared_scene_open(const SceneAccess *access, const Kind *kind, cJSON *params,
                                            const Delivery *delivery, Error *err);
MUST_USE bool prepared_scene_prepare(PreparedScene *prepared, const Delivery *delivery, Error *err);

// Replaces the endless scene that *held holds by one with the latest edits of this log.
MUST_USE bool prepared_scene_revise(PreparedScene **held, EditLog *log, Error *err);

// Whether the two differ at most in their revision. Either may be NULL.
bool prepared_scenes_are_alike(const PreparedScene *a, const PreparedScene *b);

// Makes *held hold `prepared` in place of what it held. Either may be NULL.
void prepared_scene_hold(PreparedScene **held, PreparedScene *prepared);

// Whether it was asked to stay at one revision of its world.
static inline bool scene_is_pinned(const Scene *scene)
{
    return json_get(scene->given, "revision") != NULL;
}

bool delivery_is_chunked(const Scene *scene, const Delivery *delivery);

// How far from the eye a world is shown, or 0 for its window; and whether that is with levels of detail.
double delivery_distance(const Scene *scene, const Delivery *delivery);
bool delivery_has_levels(const Delivery *delivery);

// The memory that making one whole frame's message takes, with a picture of the view's size.
MemoryEstimate delivery_estimate_frame(const Scene *scene, const Delivery *delivery, const View *view);

// The stream's clock.
typedef struct Playhead {
    double time, rate;
    double since; // The clock_now() at which it showed `time`.
    Vec3 drift;   // How far the window is from where a job would have it, after changes of velocity.
} Playhead;

static inline double playhead_time(const Playhead *playhead, double now)
{
    return playhead->time + playhead->rate * (now - playhead->since);
}

// Where camera space lies in the world at `time`.
Vec3 playhead_offset(const Playhead *playhead, const Scene *scene, double time);

// Everything that a viewer has asked for.
typedef struct Subscription {
    PreparedScene *prepared; // NULL until it subscribes.
    Delivery delivery;
    Playhead playhead;
    Camera camera;     // From `view` messages; NaN where none has said.
    int width, height; // Likewise, or 0.
    uint64_t version;  // Counts the requests and the new revisions, each of which needs a commit.
    int64_t answers;   // The last id, or PARAM_UNSET.
} Subscription;

// `base` with the members of `given` that are not NaN.
Camera camera_overlay(Camera base, Camera given);

// The scene's own view, with the viewer's camera where it has given one.
View subscription_view(const Subscription *subscription);

// The point in camera space around which chunks are kept.
Vec3 subscription_focus(const Subscription *subscription);
