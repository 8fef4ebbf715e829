// Keeps the worlds and tickets that are in memory in step with the database, by its notifications.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "store/schema.h"
#include "worlds/state.h"

#define RETRY_SECONDS 0.5

static void on_notification(void *context, const char *notification)
{
    Worlds *worlds = context;
    char topic[16] = "", id[WORLD_ID_LENGTH + 1] = "";
    int end = 0;
    if (notification && sscanf(notification, "%15s %24s%n", topic, id, &end) != 2)
        return;
    bool is_missed = !notification, is_gone = strcmp(topic, NOTIFY_GONE) == 0;
    int64_t revision = notification && strcmp(topic, NOTIFY_REVISION) == 0 ? strtoll(notification + end, NULL, 10) : 0;

    pthread_mutex_lock(&worlds->lock);
    worlds->revocations += is_missed || is_gone;
    worlds->tickets_in_doubt |= is_missed;
    if (is_gone)
        tickets_end(worlds, id);
    bool has_work = is_missed;
    for (OpenWorld *world = TAILQ_FIRST(&worlds->all), *next; world; world = next) {
        next = TAILQ_NEXT(world, in_all);
        world->in_doubt |= is_missed;
        if (strcmp(world->id, id) != 0)
            continue;
        world->announced = MAX(world->announced, revision);
        has_work = world_is_behind(world);
        if (is_gone)
            world_retire(world);
    }
    if (has_work)
        pool_wake(worlds->pool, &worlds->follower);
    pthread_mutex_unlock(&worlds->lock);
}

// Holds a world to catch up now, if there is one. Lowers *next_turn to when those that have failed are due.
static OpenWorld *hold_next(Worlds *worlds, double *next_turn)
{
    double now = clock_now();
    pthread_mutex_lock(&worlds->lock);
    OpenWorld *world;
    TAILQ_FOREACH (world, &worlds->all, in_all) {
        if (world_is_behind(world) && world->retry_time <= now)
            break;
        if (world_is_behind(world))
            *next_turn = MIN(*next_turn, world->retry_time);
    }
    if (world) {
        world->holders++;
        // So that a busy world lets the others have their turns.
        TAILQ_REMOVE(&worlds->all, world, in_all);
        TAILQ_INSERT_TAIL(&worlds->all, world, in_all);
    }
    pthread_mutex_unlock(&worlds->lock);
    return world;
}

static double follow(void *context)
{
    Worlds *worlds = context;
    Error err;
    double next_turn = tickets_recheck(worlds, &err) ? INFINITY : clock_now() + RETRY_SECONDS;
    OpenWorld *world = hold_next(worlds, &next_turn);
    if (!world)
        return next_turn;
    if (!world_catch_up(world, &err))
        world->retry_time = clock_now() + RETRY_SECONDS;
    world_release(world);
    return clock_now();
}

Worlds *worlds_start(Store *store, size_t cache_bytes, Error *err)
{
    Worlds *worlds = mem_alloc(1, sizeof *worlds, err);
    if (!worlds)
        return NULL;
    *worlds = (Worlds){.store = store,
                       .cache_bytes = cache_bytes,
                       .listener = {.notify = on_notification, .context = worlds},
                       .pool = pool_create(1, err),
                       .follower = {.turn = follow, .context = worlds},
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .all = TAILQ_HEAD_INITIALIZER(worlds->all)};
    if (!worlds->pool) {
        mem_free(worlds);
        return NULL;
    }
    database_listen(store_database(store), &worlds->listener);
    store_set_worlds(store, worlds_by_name(worlds));
    return worlds;
}

void worlds_stop(Worlds *worlds)
{
    if (!worlds)
        return;
    store_set_worlds(worlds->store, (WorldSource){0});
    database_unlisten(store_database(worlds->store), &worlds->listener);
    pthread_mutex_lock(&worlds->lock);
    while (!TAILQ_EMPTY(&worlds->all))
        world_retire(TAILQ_FIRST(&worlds->all));
    pthread_mutex_unlock(&worlds->lock);
    pool_finish(worlds->pool, &worlds->follower);
    pool_destroy(worlds->pool);
    tickets_free(worlds);
    mem_free(worlds);
}
