#include "stream/frame_feed.h"

#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "formats/encoder.h"
#include "wire/message.h"

static bool is_at_rest(const Scene *scene, double time)
{
    return scene->rests && time >= scene->duration;
}

static Shot shot_wanted(const Wish *wish, double time)
{
    const Scene *scene = wish->show->scene;
    Shot shot = {.time = time, .drift = wish->playhead.drift};
    if (!scene->moves || is_at_rest(scene, time))
        shot.time = scene->moves ? scene->duration : 0;
    if (wish->delivery.as == MEDIUM_IMAGE) {
        View view = wish_view(wish);
        shot.camera = view.camera;
        shot.width = view.width;
        shot.height = view.height;
    }
    return shot;
}

static bool same_point(Vec3 a, Vec3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static bool same_shot(const Shot *a, const Shot *b)
{
    return a->time == b->time && same_point(a->drift, b->drift) && same_point(a->camera.eye, b->camera.eye) &&
           same_point(a->camera.target, b->camera.target) && same_point(a->camera.up, b->camera.up) &&
           a->camera.fov == b->camera.fov && a->width == b->width && a->height == b->height;
}

static bool write_picture(const Scene *scene, const Frame *frame, Letter *letter, Error *err)
{
    const Format *jpeg = format_find("jpg", err);
    return jpeg && wire_begin_jpeg(&letter->bytes, err) &&
           format_encode(jpeg, scene_format_options(scene, jpeg), frame, &letter->bytes, err);
}

// Leaves the letter empty for a mesh with no triangles. Once that has worked, notes what the client will hold.
static bool write_mesh(FrameFeed *feed, const Wish *wish, const Mesh *mesh, Letter *letter, Error *err)
{
    Place place = {0};
    bool has_mesh = mesh->triangle_count > 0;
    for (int axis = 0; has_mesh && axis < 3; axis++)
        place.origin[axis] = (int64_t)CLAMP(mesh->origin.at[axis], -0x1p62, 0x1p62);
    bool replaces = has_mesh && feed->has_mesh && memcmp(place.origin, feed->place.origin, sizeof place.origin) == 0;
    bool keeps_topology = wish->show->scene->animation != NULL;
    bool reuses = replaces && keeps_topology && feed->show == wish->show;
    if (has_mesh && !wire_write_mesh(mesh, reuses ? PAYLOAD_VERTICES : PAYLOAD_PLAIN, &letter->bytes, err))
        return false;
    feed->commit.drop_count = feed->has_mesh && !replaces;
    feed->dropped = feed->place;
    feed->place = place;
    feed->has_mesh = has_mesh;
    return true;
}

static bool write_frame(FrameFeed *feed, const Wish *wish, const Shot *shot, Letter *letter, Error *err)
{
    const Scene *scene = wish->show->scene;
    View view = wish_view(wish);
    size_t bytes = show_frame_bytes(scene, &wish->delivery, &view);
    bytes -= MIN(bytes, wish->show->reserved);
    if (!budget_reserve(bytes, 0, err))
        return false;

    bool picture = wish->delivery.as == MEDIUM_IMAGE;
    Frame frame;
    FrameRequest request = {shot->time, shot->drift, picture ? FRAME_PIXELS : FRAME_MESH, view};
    bool ok = scene_frame(scene, &request, &frame, &(Stats){0}, err) &&
              (picture ? write_picture(scene, &frame, letter, err) : write_mesh(feed, wish, &frame.mesh, letter, err));
    frame_free(&frame);
    // The message keeps its share of the budget for as long as a slow client takes to read it.
    letter->reserved = MIN(bytes, letter->bytes.size);
    budget_release(bytes - letter->reserved);
    return ok;
}

static bool send_frame(FrameFeed *feed, const Wish *wish, const Shot *shot, Sender *sender, double time, Error *err)
{
    Letter *letter = letter_create(true, err);
    bool ok = letter && write_frame(feed, wish, shot, letter, err);
    if (ok && letter_content(letter).size > 0)
        send_binary(sender, letter, time);
    else
        letter_free(letter);
    if (ok) {
        show_hold(&feed->show, wish->show);
        feed->shot = *shot;
    }
    return ok;
}

static bool pay_commit(FrameFeed *feed, Sender *sender, Error *err)
{
    feed->commit.drops = &feed->dropped;
    if (feed->owes_commit && !send_commit(sender, &feed->commit, err))
        return false;
    feed->owes_commit = false;
    feed->commit.drop_count = 0;
    return true;
}

// Keeps to a steady beat, but does not hurry to make up for frames that were late.
static void count_frame(FrameFeed *feed, double now, double period)
{
    feed->next_frame = fabs(now - feed->next_frame) < period / 2 ? feed->next_frame + period : now + period;
}

static bool time_matters(const Wish *wish, double time)
{
    const Scene *scene = wish->show->scene;
    double rate = wish->playhead.rate;
    return scene->moves && (rate < 0 || (rate > 0 && !is_at_rest(scene, time)));
}

bool frame_feed_advance(FrameFeed *feed, const Wish *wish, Sender *sender, double *due, Error *err)
{
    if (!pay_commit(feed, sender, err))
        return false;
    double now = clock_now(), time = playhead_time(&wish->playhead, now), period = 1 / wish->show->scene->common.fps;
    Shot shot = shot_wanted(wish, time);
    bool new_scene = feed->show != wish->show, stale = new_scene || !same_shot(&shot, &feed->shot);
    if (stale) {
        bool early = !new_scene && now < feed->next_frame;
        *due = early ? feed->next_frame : INFINITY;
        if (early || sender_room(sender, &wish->delivery) == 0)
            return true;
        if (!send_frame(feed, wish, &shot, sender, time, err))
            return false;
        count_frame(feed, now, period);
    }
    *due = !time_matters(wish, time) ? INFINITY : stale ? feed->next_frame : now + period;
    feed->owes_commit = stale || feed->revision != wish->revision;
    feed->revision = wish->revision;
    feed->commit.time = time;
    feed->commit.answers = wish->answers;
    feed->commit.settled = true;
    return pay_commit(feed, sender, err);
}

void frame_feed_free(FrameFeed *feed)
{
    show_hold(&feed->show, NULL);
    *feed = (FrameFeed){0};
}
