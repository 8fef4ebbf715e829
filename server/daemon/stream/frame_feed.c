#include "stream/frame_feed.h"

#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "formats/encoder.h"
#include "geometry/occlusion.h"
#include "kinds/scene_picture.h"
#include "kinds/surface_cache.h"
#include "wire/message.h"

// Seconds without a frame after which a viewer leaves its surface to the cache.
#define SURFACE_SECONDS 5.0

static bool is_at_rest(const Scene *scene, double time)
{
    return scene->rests && time >= scene->duration;
}

static bool time_matters(const Subscription *subscription, double time)
{
    const Scene *scene = subscription->prepared->scene;
    double rate = subscription->playhead.rate;
    return scene->moves && (rate < 0 || (rate > 0 && !is_at_rest(scene, time)));
}

// Pictures follow the scene's own camera, unless the viewer has placed the eye.
static bool camera_moves(const Subscription *subscription)
{
    return subscription->delivery.as == MEDIUM_IMAGE && subscription->playhead.rate != 0 &&
           isnan(subscription->camera.eye.x) && camera_motion_moves(&subscription->prepared->scene->motion);
}

static FrameKey key_wanted(const Subscription *subscription, double time)
{
    const Scene *scene = subscription->prepared->scene;
    FrameKey key = {.time = time, .drift = subscription->playhead.drift};
    if (!scene->moves || is_at_rest(scene, time))
        key.time = scene->moves ? scene->duration : 0;
    if (subscription->delivery.as == MEDIUM_IMAGE) {
        View view = subscription_view(subscription);
        key.camera = camera_overlay(scene_request_at(scene, time, 0).view.camera, subscription->camera);
        key.width = view.width;
        key.height = view.height;
    }
    return key;
}

static bool same_point(Vec3 a, Vec3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static bool same_key(const FrameKey *a, const FrameKey *b)
{
    return a->time == b->time && same_point(a->drift, b->drift) && same_point(a->camera.eye, b->camera.eye) &&
           same_point(a->camera.target, b->camera.target) && same_point(a->camera.up, b->camera.up) &&
           a->camera.fov == b->camera.fov && a->width == b->width && a->height == b->height;
}

static bool write_picture(const Scene *scene, const Frame *frame, SocketMessage *message, Error *err)
{
    const Format *jpeg = format_find("jpg", err);
    return jpeg && wire_begin_jpeg(&message->bytes, err) &&
           format_encode(jpeg, scene_format_options(scene, jpeg), frame, &message->bytes, err);
}

// Leaves the message empty for a mesh with no triangles. Once that has worked, notes what the client will hold.
static bool write_mesh(FrameFeed *feed, const Subscription *subscription, Mesh *mesh, SocketMessage *message,
                       Error *err)
{
    ChunkId place = {0};
    bool has_mesh = mesh->triangle_count > 0;
    for (int axis = 0; has_mesh && axis < 3; axis++)
        place.origin[axis] = (int64_t)CLAMP(mesh->origin.at[axis], -0x1p62, 0x1p62);
    bool replaces = has_mesh && feed->has_mesh && memcmp(place.origin, feed->place.origin, sizeof place.origin) == 0;
    const Scene *scene = subscription->prepared->scene;
    bool reuses = replaces && scene->keeps_topology && feed->prepared == subscription->prepared;
    if (!reuses && scene->common.lighting == LIGHTING_FULL && !mesh_occlude(mesh, scene->bounds, err))
        return false;
    if (!subscription->delivery.textures) {
        mem_free(mesh->textures);
        mesh->textures = NULL;
    }
    if (has_mesh && !wire_write_mesh(mesh, reuses ? PAYLOAD_VERTICES : PAYLOAD_PLAIN, &message->bytes, err))
        return false;
    feed->commit.drop_count = feed->has_mesh && !replaces;
    feed->dropped = feed->place;
    feed->place = place;
    feed->has_mesh = has_mesh;
    return true;
}

static void release_surface(FrameFeed *feed)
{
    cache_release(feed->surface);
    feed->surface = NULL;
}

// While time stands still, only the camera changes from one picture to the next.
static bool make_frame(FrameFeed *feed, const Subscription *subscription, FrameRequest request, Frame *out, Error *err)
{
    const Scene *scene = subscription->prepared->scene;
    bool caches =
        request.parts == FRAME_PIXELS && scene_picture_parts(scene) && !time_matters(subscription, request.time);
    CacheEntry *surface = caches ? surface_cache_get(scene, &request, err) : NULL;
    release_surface(feed);
    feed->surface = surface;
    request.surface = surface ? cache_value(surface) : NULL;
    return (surface || !caches) && scene_frame(scene, &request, out, &(Stats){0}, err);
}

static bool write_frame(FrameFeed *feed, const Subscription *subscription, const FrameKey *key, SocketMessage *message,
                        Error *err)
{
    const Scene *scene = subscription->prepared->scene;
    View view = subscription_view(subscription);
    view.camera = key->camera;
    size_t bytes = delivery_estimate_frame(scene, &subscription->delivery, &view).frame;
    if (feed->surface) // It counts against the budget already.
        bytes -= MIN(bytes, mesh_bytes(&((const Frame *)cache_value(feed->surface))->mesh));
    if (!budget_reserve(bytes, 0, err))
        return false;

    bool picture = subscription->delivery.as == MEDIUM_IMAGE;
    Frame frame = {0};
    FrameRequest request = {key->time, key->drift, picture ? FRAME_PIXELS : FRAME_MESH | FRAME_DRAWN, .view = view};
    bool ok = make_frame(feed, subscription, request, &frame, err) &&
              (picture ? write_picture(scene, &frame, message, err)
                       : write_mesh(feed, subscription, &frame.mesh, message, err));
    if (ok)
        feed->notes = frame.notes;
    frame_free(&frame);
    // The message keeps its share of the budget for as long as a slow client takes to read it.
    message->reserved = MIN(bytes, message->bytes.size);
    budget_release(bytes - message->reserved);
    return ok;
}

static bool send_frame(FrameFeed *feed, const Subscription *subscription, const FrameKey *key, Sender *sender,
                       double time, Error *err)
{
    SocketMessage *message = socket_message_create(true, err);
    bool ok = message && write_frame(feed, subscription, key, message, err);
    if (ok && socket_message_content(message).size > 0)
        send_binary(sender, message, time);
    else
        socket_message_free(message);
    if (ok) {
        prepared_scene_hold(&feed->prepared, subscription->prepared);
        feed->key = *key;
    }
    return ok;
}

static bool flush_commit(FrameFeed *feed, Sender *sender, Error *err)
{
    feed->commit.drops = &feed->dropped;
    feed->commit.notes = &feed->notes;
    if (feed->needs_commit && !send_commit(sender, &feed->commit, err))
        return false;
    feed->needs_commit = false;
    feed->commit.drop_count = 0;
    return true;
}

// Keeps to a steady beat, but does not hurry to make up for frames that were late.
static void count_frame(FrameFeed *feed, double now, double period)
{
    feed->next_frame = fabs(now - feed->next_frame) < period / 2 ? feed->next_frame + period : now + period;
}

bool frame_feed_advance(FrameFeed *feed, const Subscription *subscription, Sender *sender, double *due, Error *err)
{
    if (!flush_commit(feed, sender, err))
        return false;
    double now = clock_now(), time = playhead_time(&subscription->playhead, now),
           period = 1 / subscription->prepared->scene->common.fps;
    FrameKey key = key_wanted(subscription, time);
    bool stale = feed->prepared != subscription->prepared || !same_key(&key, &feed->key);
    if (stale) {
        bool early = prepared_scenes_are_alike(feed->prepared, subscription->prepared) && now < feed->next_frame;
        *due = early ? feed->next_frame : INFINITY;
        if (early || sender_room(sender, &subscription->delivery) == 0)
            return true;
        if (!send_frame(feed, subscription, &key, sender, time, err))
            return false;
        count_frame(feed, now, period);
    }
    bool changes = time_matters(subscription, time) || camera_moves(subscription);
    *due = !changes ? INFINITY : stale ? feed->next_frame : now + period;
    if (now >= feed->next_frame + SURFACE_SECONDS)
        release_surface(feed);
    if (feed->surface)
        *due = MIN(*due, feed->next_frame + SURFACE_SECONDS);
    feed->needs_commit = stale || feed->version != subscription->version;
    feed->version = subscription->version;
    feed->commit.time = time;
    feed->commit.answers = subscription->answers;
    feed->commit.revision = scene_is_endless(feed->prepared->scene) ? feed->prepared->scene->revision : PARAM_UNSET;
    feed->commit.settled = true;
    return flush_commit(feed, sender, err);
}

void frame_feed_free(FrameFeed *feed)
{
    release_surface(feed);
    prepared_scene_hold(&feed->prepared, NULL);
    *feed = (FrameFeed){0};
}
