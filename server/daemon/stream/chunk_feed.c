#include "stream/chunk_feed.h"

#include "base/budget.h"
#include "base/clock.h"

// Seconds: the least between two looks at a window that scrolls.
#define SHORTEST_PAUSE (1.0 / 60)

// Empty chunks take no room in the window, so it pays to look at a few more than can be sent.
enum { FEWEST_FETCHED = 8, MOST_FETCHED = 64 };

static Coverage coverage_wanted(const ChunkFeed *feed, const Subscription *subscription, Vec3 offset, Vec3 eye)
{
    const Scene *scene = subscription->prepared->scene;
    const Coverage *last = &feed->plan.coverage;
    double distance = delivery_distance(scene, &subscription->delivery);
    if (distance == 0)
        return coverage_window(offset, box_size(scene_window(scene)), scene->velocity,
                               scene->kind->world->is_closed(scene));
    // Levels follow the eye exactly, so one that only scrolls is taken to move in strides.
    if (feed->version == subscription->version && vec3_length(vec3_sub(eye, last->centre)) < COVERAGE_STRIDE)
        eye = last->centre;
    return (delivery_has_levels(&subscription->delivery) ? coverage_lod : coverage_ball)(last, eye, distance);
}

static bool replan(ChunkFeed *feed, const Subscription *subscription, const Coverage *coverage, Vec3 eye, Error *err)
{
    bool same_scene = prepared_scenes_are_alike(feed->prepared, subscription->prepared);
    bool moved = !coverage_equals(coverage, &feed->plan.coverage);
    const Scene *former = same_scene ? feed->prepared->scene : NULL;
    if (!plan_update(&feed->plan, coverage, subscription->prepared->scene, former, eye, err))
        return false;
    // Only a first plan, or a ball that has moved, adds to what is shown without replacing any of it. What edits
    // replace comes first in the plan.
    feed->indivisible = coverage->shape == COVERAGE_LOD ||
                        (feed->prepared && (!same_scene || (moved && coverage->shape == COVERAGE_WINDOW)));
    prepared_scene_hold(&feed->prepared, subscription->prepared);
    return true;
}

static bool has_pending_chunks(const ChunkFeed *feed)
{
    return feed->plan.sent < feed->plan.pending_count;
}

// Opens a commit if the client needs one.
static bool open_commit(ChunkFeed *feed, const Subscription *subscription, double now, Error *err)
{
    double time = playhead_time(&subscription->playhead, now);
    Vec3 offset = playhead_offset(&subscription->playhead, subscription->prepared->scene, time);
    Vec3 eye = vec3_add(offset, subscription_focus(subscription));
    Coverage coverage = coverage_wanted(feed, subscription, offset, eye);
    bool changed = feed->prepared != subscription->prepared || !coverage_equals(&coverage, &feed->plan.coverage);
    if (changed && !replan(feed, subscription, &coverage, eye, err))
        return false;
    feed->open = changed || has_pending_chunks(feed) || feed->version != subscription->version;
    feed->version = subscription->version;
    feed->commit =
        (Commit){.time = time, .answers = subscription->answers, .revision = feed->prepared->scene->revision};
    feed->has_meshes = false;
    return true;
}

static bool reserve_plan(ChunkFeed *feed, Error *err)
{
    size_t bytes = plan_bytes(&feed->plan);
    if (bytes > feed->reserved && !budget_reserve(bytes - feed->reserved, 0, err))
        return false;
    feed->reserved = MAX(feed->reserved, bytes);
    return true;
}

static bool send_chunk(ChunkFeed *feed, const ChunkMessage *chunk, Sender *sender, Error *err)
{
    SocketMessage *message = socket_message_create(true, err);
    if (!message || !buffer_append(&message->bytes, chunk->bytes, chunk->size, err)) {
        socket_message_free(message);
        return false;
    }
    send_binary(sender, message, feed->commit.time);
    feed->has_meshes = true;
    return true;
}

// What is built but finds no room stays in the cache, so while the window is full the next one is built. A chunk that
// comes out as it was is not sent.
static bool send_some(ChunkFeed *feed, const Delivery *delivery, ChunkCache *cache, Sender *sender, Error *err)
{
    Plan *plan = &feed->plan;
    size_t room = sender_room(sender, delivery);
    if (room == 0 && feed->has_built_ahead)
        return true;
    feed->has_built_ahead = room == 0;
    size_t wanted = room ? room : (size_t)delivery->window;
    size_t count = MIN(plan->pending_count - plan->sent, CLAMP(wanted, FEWEST_FETCHED, MOST_FETCHED));
    const PendingChunk *pending = plan->pending + plan->sent;
    ChunkVersion chunks[MOST_FETCHED];
    for (size_t i = 0; i < count; i++)
        chunks[i] = (ChunkVersion){pending[i].chunk->key, pending[i].chunk->fingerprint};
    ChunkForm form = delivery->encoding == ENCODING_LATTICE ? CHUNK_AS_LATTICE : CHUNK_AS_PLAIN;
    CacheEntry *entries[MOST_FETCHED];
    bool ok = chunk_cache_fetch(cache, feed->prepared->scene, form, chunks, count, entries, err);
    for (size_t i = 0; ok && i < count; i++) {
        const ChunkMessage *message = cache_value(entries[i]);
        bool is_new = message->size > 0 && message->hash != pending[i].chunk->shown;
        if (is_new && sender_room(sender, delivery) == 0)
            break;
        ok = !is_new || send_chunk(feed, message, sender, err);
        if (ok)
            plan_mark_sent(plan, message->hash);
    }
    for (size_t i = 0; i < count; i++)
        cache_release(entries[i]);
    return ok;
}

static bool close_commit(ChunkFeed *feed, Sender *sender, Error *err)
{
    Plan *plan = &feed->plan;
    feed->commit.drops = plan->drops;
    feed->commit.drop_count = plan->drop_count;
    feed->commit.settled = !has_pending_chunks(feed) && plan->coverage.finest_level == 0;
    if (!send_commit(sender, &feed->commit, err))
        return false;
    plan->drop_count = 0;
    feed->open = false;
    return true;
}

static double next_poll(const Subscription *subscription, double now)
{
    double speed = fabs(subscription->playhead.rate) * vec3_length(subscription->prepared->scene->velocity);
    return speed > 0 ? now + CLAMP(COVERAGE_STRIDE / speed, SHORTEST_PAUSE, 1) : INFINITY;
}

bool chunk_feed_advance(ChunkFeed *feed, const Subscription *subscription, ChunkCache *cache, Sender *sender,
                        double *due, Error *err)
{
    double now = clock_now();
    if (!feed->open && !open_commit(feed, subscription, now, err))
        return false;
    if (!feed->open) {
        *due = next_poll(subscription, now);
        return true;
    }
    if (!reserve_plan(feed, err) || !send_some(feed, &subscription->delivery, cache, sender, err))
        return false;
    bool complete = !has_pending_chunks(feed) ||
                    (feed->has_meshes && !feed->indivisible && feed->plan.sent >= feed->plan.edited_count);
    *due = complete || !feed->has_built_ahead || sender_room(sender, &subscription->delivery) > 0 ? now : INFINITY;
    return !complete || close_commit(feed, sender, err);
}

void chunk_feed_free(ChunkFeed *feed)
{
    plan_free(&feed->plan);
    budget_release(feed->reserved);
    prepared_scene_hold(&feed->prepared, NULL);
    *feed = (ChunkFeed){0};
}
