// The database is the truth. A log in memory only ever gets changes that have been committed, each at its revision, so
// any thread that has read one may append it.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/compute.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/assets.h"
#include "store/rows.h"
#include "worlds/state.h"
#include "worlds/world_rows.h"

enum { MOST_IDLE_WORLDS = 256 }; // They are found by a linear search.

static void world_free(OpenWorld *world)
{
    if (!world)
        return;
    assert(LIST_EMPTY(&world->watchers) && STAILQ_EMPTY(&world->queue));
    edit_log_release(world->log);
    cJSON_Delete(world->ground);
    pthread_mutex_destroy(&world->append_lock);
    pthread_cond_destroy(&world->work_ended);
    mem_free(world);
}

void watchers_add(WatcherList *list, Worlds *worlds, Watcher *watcher)
{
    assert(!watcher->worlds);
    watcher->worlds = worlds;
    LIST_INSERT_HEAD(list, watcher, in_list);
}

void watchers_wake(const WatcherList *list)
{
    const Watcher *watcher;
    LIST_FOREACH (watcher, list, in_list)
        watcher->wake(watcher->context);
}

void world_watch(OpenWorld *world, Watcher *watcher)
{
    pthread_mutex_lock(&world->worlds->lock);
    watchers_add(&world->watchers, world->worlds, watcher);
    pthread_mutex_unlock(&world->worlds->lock);
}

void watcher_stop(Watcher *watcher)
{
    if (!watcher->worlds)
        return;
    pthread_mutex_lock(&watcher->worlds->lock);
    LIST_REMOVE(watcher, in_list);
    pthread_mutex_unlock(&watcher->worlds->lock);
    watcher->worlds = NULL;
}

const char *world_name(const OpenWorld *world)
{
    return world->name;
}

int64_t world_revision(const OpenWorld *world)
{
    return world->revision;
}

bool world_check(const OpenWorld *world, Error *err)
{
    return !world->gone || error_set(err, ERROR_NOT_FOUND, "the world %s has been deleted or replaced", world->name);
}

void world_retire(OpenWorld *world)
{
    if (atomic_exchange(&world->gone, true))
        return;
    TAILQ_REMOVE(&world->worlds->all, world, in_all);
    watchers_wake(&world->watchers);
    if (world->holders == 0)
        world_free(world);
}

// The last one to be released stays whatever its size, or each request for a large world would load it again.
static void evict_idle(Worlds *worlds)
{
    size_t count = 0, bytes = 0;
    OpenWorld *world;
    TAILQ_FOREACH (world, &worlds->all, in_all) {
        count += world->holders == 0;
        bytes += world->holders == 0 ? world->bytes : 0;
    }
    world = TAILQ_FIRST(&worlds->all);
    for (OpenWorld *next; count > MOST_IDLE_WORLDS || (count > 1 && bytes > worlds->cache_bytes); world = next) {
        next = TAILQ_NEXT(world, in_all);
        if (world->holders == 0) {
            count--;
            bytes -= world->bytes;
            world_retire(world);
        }
    }
}

OpenWorld *world_retain(OpenWorld *world)
{
    if (!world)
        return NULL;
    pthread_mutex_lock(&world->worlds->lock);
    world->holders++;
    pthread_mutex_unlock(&world->worlds->lock);
    return world;
}

void world_release(OpenWorld *world)
{
    if (!world)
        return;
    Worlds *worlds = world->worlds;
    pthread_mutex_lock(&worlds->lock);
    assert(world->holders > 0);
    if (--world->holders == 0 && world->gone) {
        world_free(world);
    } else if (world->holders == 0) {
        TAILQ_REMOVE(&worlds->all, world, in_all);
        TAILQ_INSERT_TAIL(&worlds->all, world, in_all);
        evict_idle(worlds);
    }
    pthread_mutex_unlock(&worlds->lock);
}

bool world_is_behind(const OpenWorld *world)
{
    bool is_awaited = world->holders > 0 && world->announced > world->revision;
    return !world->gone && !world->reading && !world->writing && (world->in_doubt || is_awaited);
}

void world_end_work(OpenWorld *world, bool *flag, bool succeeded)
{
    *flag = false;
    world->in_doubt |= !succeeded;
    pthread_cond_broadcast(&world->work_ended);
    watchers_wake(&world->watchers);
    if (world_is_behind(world))
        pool_wake(world->worlds->pool, &world->worlds->follower);
}

int64_t world_read_revision(OpenWorld *world, Sql *sql)
{
    int64_t known = world->revision;
    const SqlRow *row = sql_run(sql,
                                sql->mode == SQL_READ ? "SELECT revision FROM worlds WHERE id = $1"
                                                      : "SELECT revision FROM worlds WHERE id = $1 FOR NO KEY UPDATE",
                                SQL_TEXT(world->id));
    int64_t stored = sql_number(row, 0);
    if (!sql->ok || (row && stored >= known))
        return stored;
    // A database that was restored, or a standby that took over, may lack changes. The world is then loaded afresh.
    if (row)
        log_line("world %s has gone back from revision %" PRId64 " to %" PRId64, world->name, known, stored);
    pthread_mutex_lock(&world->worlds->lock);
    world_retire(world);
    pthread_mutex_unlock(&world->worlds->lock);
    sql->ok = world_check(world, sql->err);
    return stored;
}

bool world_append(OpenWorld *world, int64_t revision, Bytes change, Error *err)
{
    pthread_mutex_lock(&world->append_lock);
    assert(revision <= world->revision + 1);
    bool is_new = revision > world->revision;
    bool ok = !is_new || edit_log_append(world->log, change, err);
    if (is_new && ok) {
        atomic_store_explicit(&world->revision, revision, memory_order_release);
        atomic_store_explicit(&world->bytes, edit_log_bytes(world->log), memory_order_relaxed);
    }
    pthread_mutex_unlock(&world->append_lock);
    return ok;
}

void world_read_changes(OpenWorld *world, Sql *sql)
{
    int64_t known = world->revision;
    Buffer change = {0};
    const SqlRow *row = change_rows_packed_after(sql, world->id, known);
    for (; row && sql->ok && sql_number(row, 0) <= world->revision + 1; row = row->next) {
        int64_t revision = sql_number(row, 0);
        for (const char *text = row->cell[1]; *text && sql->ok; revision++)
            sql->ok = change_decode(&text, &change, sql->err) &&
                      world_append(world, revision, buffer_bytes(&change), sql->err);
    }
    buffer_free(&change);
    if (world->revision == known)
        sql_fail(sql, ERROR_UNREADABLE, "world %s has lost change %" PRId64, world->name, known + 1);
}

// A transaction keeps all of its rows until it ends, so a long log takes many.
static bool read_to_end(OpenWorld *world, Error *err)
{
    while (task_continue(err)) {
        Sql sql = sql_begin(store_database(world->worlds->store), SQL_READ, err);
        int64_t stored = world_read_revision(world, &sql);
        if (world->revision < stored)
            world_read_changes(world, &sql);
        bool ok = sql_end(&sql);
        if (!ok || world->revision >= stored)
            return ok;
    }
    return false;
}

// One thread reads at a time, so that viewers who come together load a world once.
bool world_catch_up(OpenWorld *world, Error *err)
{
    pthread_mutex_t *lock = &world->worlds->lock;
    pthread_mutex_lock(lock);
    bool ok = true;
    while (ok && world->reading)
        ok = task_wait(&world->work_ended, lock, INFINITY, err);
    if (ok) {
        world->reading = true;
        world->in_doubt = false;
        pthread_mutex_unlock(lock);
        ok = read_to_end(world, err);
        pthread_mutex_lock(lock);
        world_end_work(world, &world->reading, ok);
    }
    pthread_mutex_unlock(lock);
    return ok;
}

// At revision 0, and in doubt, since no notification reaches it until it is listed.
static OpenWorld *world_create(Worlds *worlds, Sql *sql, const char *id, const char *name)
{
    const SqlRow *row = sql_run(
        sql, "SELECT ground, change FROM worlds JOIN changes ON world = id WHERE id = $1 AND changes.revision = 0",
        SQL_TEXT(id));
    if (!row) {
        sql_fail(sql, ERROR_UNREADABLE, "world %s has lost its first change", name);
        return NULL;
    }
    OpenWorld *world = mem_alloc(1, sizeof *world, sql->err);
    if (!world)
        return NULL;
    *world = (OpenWorld){.worlds = worlds,
                         .ground = json_with_text(row_json(row, 0), GROUND_WORLD_ID, id),
                         .append_lock = PTHREAD_MUTEX_INITIALIZER,
                         .holders = 1,
                         .in_doubt = true,
                         .work_ended = PTHREAD_COND_INITIALIZER,
                         .queue = STAILQ_HEAD_INITIALIZER(world->queue)};
    snprintf(world->id, sizeof world->id, "%s", id);
    snprintf(world->name, sizeof world->name, "%s", name);
    const char *text = row->cell[1];
    Buffer first = {0};
    if (json_checked(world->ground, sql->err) && change_decode(&text, &first, sql->err))
        world->log = edit_log_create(buffer_bytes(&first), sql->err);
    buffer_free(&first);
    if (world->log)
        return world;
    world_free(world);
    return NULL;
}

// Holds the listed world that has this id. If there is none, it lists `fresh`, which may be NULL; otherwise it frees
// it.
static OpenWorld *hold_listed(Worlds *worlds, const char *id, OpenWorld *fresh)
{
    pthread_mutex_lock(&worlds->lock);
    OpenWorld *world;
    TAILQ_FOREACH (world, &worlds->all, in_all) {
        if (strcmp(world->id, id) == 0)
            break;
    }
    if (world) {
        world->holders++;
        world_free(fresh);
    } else if (fresh) {
        world = fresh;
        TAILQ_INSERT_TAIL(&worlds->all, world, in_all);
    }
    pthread_mutex_unlock(&worlds->lock);
    return world;
}

// It is mostly ahead of `stored` because of a change since, but the database may have gone back.
static bool needs_reading(OpenWorld *world, int64_t stored)
{
    pthread_mutex_lock(&world->worlds->lock);
    bool needs = world->in_doubt || world->revision != stored || world_is_behind(world);
    pthread_mutex_unlock(&world->worlds->lock);
    return needs;
}

static OpenWorld *hold_named(Worlds *worlds, const char *name, int64_t *stored, Error *err)
{
    Sql sql = sql_begin(store_database(worlds->store), SQL_READ, err);
    const SqlRow *row = world_row_find(&sql, name);
    *stored = sql_number(row, 1);
    OpenWorld *world = row ? hold_listed(worlds, row->cell[0], NULL) : NULL;
    if (row && !world)
        world = hold_listed(worlds, row->cell[0], world_create(worlds, &sql, row->cell[0], name));
    sql.ok = sql.ok && world;
    if (sql_end(&sql))
        return world;
    world_release(world);
    return NULL;
}

// If reading retires the world that it found, the name may stand for another.
OpenWorld *world_open(Worlds *worlds, const char *name, Error *err)
{
    for (;;) {
        int64_t stored;
        OpenWorld *world = hold_named(worlds, name, &stored, err);
        if (!world || !needs_reading(world, stored) || world_catch_up(world, err))
            return world;
        world_release(world);
        if (err->kind != ERROR_NOT_FOUND)
            return NULL;
    }
}

static bool lend(OpenWorld *world, StoredWorld *out, Error *err)
{
    out->ground = json_checked(cJSON_Duplicate(world->ground, true), err);
    out->log = out->ground ? edit_log_retain(world->log) : NULL;
    return out->ground != NULL;
}

static bool open_by_name(void *worlds, const char *name, int64_t revision, StoredWorld *out, Error *err)
{
    (void)revision;
    OpenWorld *world = world_open(worlds, name, err);
    bool ok = world && lend(world, out, err);
    world_release(world);
    return ok;
}

WorldSource worlds_by_name(Worlds *worlds)
{
    return (WorldSource){open_by_name, worlds};
}

// A later revision than its own may have been acknowledged by another daemon a moment ago.
static bool open_held(void *context, const char *name, int64_t revision, StoredWorld *out, Error *err)
{
    OpenWorld *world = context;
    if (strcmp(name, world->name) != 0)
        return error_set(err, ERROR_NOT_FOUND, "the world here is %s, not \"%.80s\"", world->name, name);
    return world_check(world, err) && (revision <= world->revision || world_catch_up(world, err)) &&
           lend(world, out, err);
}

AssetSource world_source(OpenWorld *world)
{
    AssetSource source = assets_source(world->worlds->store);
    source.worlds = (WorldSource){open_held, world};
    return source;
}
