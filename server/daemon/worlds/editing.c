// Group commit: changes queue up while one transaction is under way, and the next of their threads commits them
// together. The lock on the world's row gives one order across daemons.
#include "worlds/editing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "kinds/terrain_edits.h"
#include "store/disk.h"
#include "store/rows.h"
#include "store/schema.h"
#include "worlds/state.h"
#include "worlds/world_rows.h"

enum { MOST_IN_GROUP = 64 };

struct QueuedChange {
    STAILQ_ENTRY(QueuedChange) in_queue;
    const Ticket *ticket;
    Buffer bytes, text; // An undo gets them once its target is known.
    size_t brush_count; // 0 for an undo.
    NewChange row;
    bool is_new; // It has been inserted, rather than refused or found by its key.
    bool done, ok;
    Error *err;
};

// Sets the change's revision if its key has been used for the same.
static bool find_earlier(Sql *sql, const OpenWorld *world, QueuedChange *change)
{
    NewChange *row = &change->row;
    const SqlRow *earlier = row->key ? sql_run(sql,
                                               "SELECT revision, undoes, change FROM changes "
                                               "WHERE world = $1 AND author = $2 AND request_key = $3",
                                               SQL_TEXT(world->id), SQL_TEXT(row->author), SQL_TEXT(row->key))
                                     : NULL;
    if (!earlier)
        return true;
    row->revision = sql_number(earlier, 0);
    int64_t undoes = sql_number(earlier, 1);
    bool is_same = change->brush_count ? strcmp(earlier->cell[2], row->text) == 0
                                       : undoes && (!row->undoes || row->undoes == undoes);
    return is_same || error_set(change->err, ERROR_CONFLICT,
                                "this key belongs to revision %" PRId64 ", whose change was different", row->revision);
}

static bool settle_undo(Sql *sql, const OpenWorld *world, QueuedChange *change)
{
    NewChange *row = &change->row;
    if (!row->undoes)
        row->undoes = sql_number(sql_run(sql,
                                         "SELECT revision FROM changes "
                                         "WHERE world = $1 AND author = $2 AND undoes = 0 AND undone_by IS NULL "
                                         "ORDER BY revision DESC LIMIT 1",
                                         SQL_TEXT(world->id), SQL_TEXT(row->author)),
                                 0);
    if (!row->undoes)
        return error_set(change->err, ERROR_CONFLICT, "you have no change left to undo in this world");
    if (change->ticket && sql_run(sql, "SELECT 1 FROM changes WHERE world = $1 AND revision = $2 AND author <> $3",
                                  SQL_TEXT(world->id), SQL_INT(row->undoes), SQL_TEXT(row->author)))
        return error_set(change->err, ERROR_FORBIDDEN, "a ticket may undo only the changes that were made with it");
    bool ok = change_write_undo(&change->bytes, row->undoes, change->err) &&
              change_encode(buffer_bytes(&change->bytes), &change->text, change->err);
    row->text = (char *)change->text.data;
    return ok;
}

// Another daemon may have revoked it, with the notification still on its way.
static bool check_not_revoked(Sql *sql, const QueuedChange *change)
{
    return !change->ticket || sql_run(sql, "SELECT 1 FROM tickets WHERE id = $1", SQL_TEXT(change->ticket->id)) ||
           error_set(change->err, ERROR_UNAUTHORIZED, "the ticket has been revoked");
}

// A refusal is the change's own, and leaves the transaction to the others.
static bool insert(Sql *sql, OpenWorld *world, QueuedChange *change, int64_t revision)
{
    if (!check_not_revoked(sql, change) || !find_earlier(sql, world, change))
        return false;
    if (change->row.revision)
        return true;
    const Store *store = world->worlds->store;
    if ((!change->brush_count && !settle_undo(sql, world, change)) ||
        !edit_log_check(world->log, buffer_bytes(&change->bytes), change->err) ||
        (!store_is_shared(store) && !disk_has_room(store_blobs(store)->folder, change->text.size, change->err)))
        return false;
    change->row.revision = revision;
    change->is_new = true;
    change_rows_insert(sql, world->id, &change->row);
    return true;
}

// The log has yet to see the changes before it in the group, so it cannot check an undo, nor a change near the limit.
// Undoing at most doubles the log's count of edits.
static bool can_follow(const QueuedChange *change, int64_t brushes)
{
    return change->brush_count && 2 * (brushes + (int64_t)change->brush_count) <= LIMIT_WORLD_EDITS;
}

// Returns how many of the group it has dealt with.
static size_t insert_group(Sql *sql, OpenWorld *world, QueuedChange *const *group, size_t count)
{
    int64_t stored = world_read_revision(world, sql), revision = stored;
    while (sql->ok && world->revision < stored)
        world_read_changes(world, sql);
    int64_t brushes = sql_number(sql_run(sql, "SELECT edits FROM worlds WHERE id = $1", SQL_TEXT(world->id)), 0);
    size_t taken = 0;
    for (; taken < count && (revision == stored || can_follow(group[taken], brushes)); taken++) {
        QueuedChange *change = group[taken];
        change->ok = sql->ok && insert(sql, world, change, revision + 1);
        revision += change->is_new;
        brushes += change->is_new ? (int64_t)change->brush_count : 0;
    }
    if (revision > stored) {
        char notification[64];
        snprintf(notification, sizeof notification, NOTIFY_REVISION " %s %" PRId64, world->id, revision);
        sql_run(sql, "UPDATE worlds SET revision = $2, edits = $3, changed = " SQL_NOW " WHERE id = $1",
                SQL_TEXT(world->id), SQL_INT(revision), SQL_INT(brushes));
        sql_notify(sql, notification);
    }
    return taken;
}

static size_t list_queued(OpenWorld *world, QueuedChange *group[MOST_IN_GROUP])
{
    size_t count = 0;
    pthread_mutex_lock(&world->worlds->lock);
    for (QueuedChange *change = STAILQ_FIRST(&world->queue); change && count < MOST_IN_GROUP;
         change = STAILQ_NEXT(change, in_queue))
        group[count++] = change;
    pthread_mutex_unlock(&world->worlds->lock);
    return count;
}

// Deals with the first changes in the queue. Called, and returns, with the lock held.
static void commit_group(OpenWorld *world)
{
    Worlds *worlds = world->worlds;
    world->writing = true;
    pthread_mutex_unlock(&worlds->lock);

    Error err;
    QueuedChange *group[MOST_IN_GROUP];
    Sql sql = sql_begin(store_database(worlds->store), SQL_WRITE, &err);
    size_t count = insert_group(&sql, world, group, list_queued(world, group));
    bool committed = sql_end(&sql), ok = committed;
    for (size_t i = 0; ok && i < count; i++)
        ok = !group[i]->is_new || world_append(world, group[i]->row.revision, buffer_bytes(&group[i]->bytes), &err);
    if (committed && !ok)
        err.kind = ERROR_UNAVAILABLE; // Which says that the change may have been made.

    pthread_mutex_lock(&worlds->lock);
    for (size_t i = 0; i < count; i++) {
        STAILQ_REMOVE_HEAD(&world->queue, in_queue);
        group[i]->done = true;
        group[i]->ok &= ok;
        if (!ok)
            *group[i]->err = err;
    }
    world_end_work(world, &world->writing, ok);
}

static bool commit(OpenWorld *world, QueuedChange *change, int64_t *revision)
{
    change->row.author = change->ticket ? change->ticket->id : "";
    pthread_mutex_lock(&world->worlds->lock);
    STAILQ_INSERT_TAIL(&world->queue, change, in_queue);
    while (!change->done) {
        if (world->writing)
            pthread_cond_wait(&world->work_ended, &world->worlds->lock);
        else
            commit_group(world);
    }
    pthread_mutex_unlock(&world->worlds->lock);
    if (change->ok)
        *revision = change->row.revision;
    return change->ok;
}

static bool check_editor(const OpenWorld *world, const Ticket *ticket, const char *key, Error *err)
{
    if (!ticket_check(ticket, err) || !world_check(world, err))
        return false;
    if (ticket && (!ticket->may_edit || strcmp(ticket->world_id, world->id) != 0))
        return error_set(err, ERROR_FORBIDDEN, "this ticket may not edit the world %s", world->name);
    return !key || row_check_key(key, err);
}

static bool read_brushes(const cJSON *edits, QueuedChange *change, Error *err)
{
    ChangeSummary summary;
    if (!terrain_edits_read(edits, &change->bytes, err) ||
        !change_summarize(buffer_bytes(&change->bytes), &summary, err))
        return false;
    if (summary.brush_count == 0)
        return error_param(err, "edits", "edits must be a list of at least one brush");
    // A brush's size is rounded to a float.
    if (change->ticket && (float)(summary.widest / 2) > (float)change->ticket->brush_radius) {
        error_set(err, ERROR_FORBIDDEN, "this ticket's brushes may reach %g cells from their centres, not %g",
                  change->ticket->brush_radius, summary.widest / 2);
        return error_blame(err, "edits");
    }
    change->brush_count = summary.brush_count;
    bool ok = change_encode(buffer_bytes(&change->bytes), &change->text, err);
    change->row.text = (char *)change->text.data;
    return ok;
}

static void free_change(QueuedChange *change)
{
    buffer_free(&change->bytes);
    buffer_free(&change->text);
}

bool world_edit(OpenWorld *world, Ticket *ticket, const cJSON *edits, const char *key, int64_t *revision, Error *err)
{
    QueuedChange change = {.ticket = ticket, .row.key = key, .err = err};
    bool ok = check_editor(world, ticket, key, err) && read_brushes(edits, &change, err) &&
              ticket_spend(ticket, (double)change.brush_count, err) && commit(world, &change, revision);
    free_change(&change);
    return ok;
}

bool world_undo(OpenWorld *world, Ticket *ticket, int64_t target, const char *key, int64_t *revision, Error *err)
{
    QueuedChange change = {.ticket = ticket, .row = {.key = key, .undoes = target}, .err = err};
    bool ok = check_editor(world, ticket, key, err) && ticket_spend(ticket, 1, err) && commit(world, &change, revision);
    free_change(&change);
    return ok;
}
