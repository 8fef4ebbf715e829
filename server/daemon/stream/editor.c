#include "stream/editor.h"

#include "base/hash.h"
#include "kinds/terrain_edits.h"
#include "worlds/editing.h"

struct KeyedChange {
    uint64_t request_hash;
    int64_t revision;
};

static bool check_editable(const Scene *scene, Error *err)
{
    if (!scene_is_endless(scene))
        return error_param(err, "type", "only terrain can be edited, not %s", scene->kind->name);
    return !scene_is_pinned(scene) ||
           error_set(err, ERROR_CONFLICT, "this stream shows a fixed revision; set revision to null to edit the world");
}

// Nothing may fail once the change is made. The budget is one change behind, as a log's size is known only afterwards.
static bool make_room(Editor *editor, const PreparedScene *prepared, bool has_key, Error *err)
{
    size_t keys = editor->keys.count + 1;
    if (!mem_reserve(&editor->undoable, editor->undoable_count + 1, err) ||
        (has_key && !mem_reserve(&editor->keyed, keys, err)) ||
        (has_key && keys > editor->keys.room && !index_map_reserve(&editor->keys, keys, sizeof(uint64_t), err)))
        return false;
    size_t bytes = mem_size(editor->undoable) + mem_size(editor->keyed) + mem_size(editor->keys.keys) +
                   mem_size(editor->keys.slots) + (prepared->world ? 0 : edit_log_bytes(prepared->scene->log));
    if (bytes > editor->reserved && !budget_reserve(bytes - editor->reserved, 0, err))
        return false;
    editor->reserved = MAX(editor->reserved, bytes);
    return true;
}

static bool append_own(EditLog *log, const ClientRequest *request, int64_t target, int64_t *revision, Error *err)
{
    Buffer change = {0};
    bool appended = (request->type == REQUEST_EDIT ? terrain_edits_read(request->edits, &change, err)
                                                   : change_write_undo(&change, target, err)) &&
                    edit_log_append(log, buffer_bytes(&change), err);
    buffer_free(&change);
    *revision = edit_log_revision(log);
    return appended;
}

static bool add_brushes(Editor *editor, const PreparedScene *prepared, Ticket *ticket, const ClientRequest *request,
                        int64_t *revision, Error *err)
{
    if (!(prepared->world ? world_edit(prepared->world, ticket, request->edits, request->key, revision, err)
                          : append_own(prepared->scene->log, request, 0, revision, err)))
        return false;
    if (*revision > editor->latest) // Otherwise it was sent again.
        editor->undoable[editor->undoable_count++] = editor->latest = *revision;
    return true;
}

static bool cancel(const PreparedScene *prepared, Ticket *ticket, const ClientRequest *request, int64_t target,
                   int64_t *revision, Error *err)
{
    return prepared->world ? world_undo(prepared->world, ticket, target, request->key, revision, err)
                           : append_own(prepared->scene->log, request, target, revision, err);
}

static bool is_undone(EditLog *log, int64_t revision)
{
    Buffer change = {0};
    Error err;
    bool undone = change_write_undo(&change, revision, &err) && !edit_log_check(log, buffer_bytes(&change), &err) &&
                  err.kind == ERROR_CONFLICT;
    buffer_free(&change);
    return undone;
}

// Sockets that share the daemon's token are different people, so each undoes its own changes. The store knows a
// ticket's.
static bool undo(Editor *editor, const PreparedScene *prepared, Ticket *ticket, const ClientRequest *request,
                 int64_t *revision, Error *err)
{
    if (request->revision != PARAM_UNSET)
        return cancel(prepared, ticket, request, request->revision, revision, err);
    if (prepared->world && (ticket || editor->latest == 0))
        return cancel(prepared, ticket, request, 0, revision, err);
    // One that is undone is still tried, as this may be that very undo, sent again with its key after a reconnect.
    while (editor->undoable_count > 0) {
        int64_t target = editor->undoable[editor->undoable_count - 1];
        bool canceled = cancel(prepared, ticket, request, target, revision, err);
        if (!canceled && !(err->kind == ERROR_CONFLICT && is_undone(prepared->scene->log, target)))
            return false;
        editor->undoable_count--;
        if (canceled)
            return true;
    }
    return error_set(err, ERROR_NOT_FOUND, "this stream has no change left to undo");
}

static bool hash_request(const ClientRequest *request, uint64_t *hash, Error *err)
{
    Buffer change = {0};
    bool read = terrain_edits_read(request->edits, &change, err);
    *hash = read ? hash_bytes((uint64_t)request->revision, change.data, change.size) : 0;
    buffer_free(&change);
    return read;
}

static bool make_change(Editor *editor, const PreparedScene *prepared, Ticket *ticket, const ClientRequest *request,
                        int64_t *revision, Error *err)
{
    return (request->type == REQUEST_EDIT ? add_brushes : undo)(editor, prepared, ticket, request, revision, err);
}

static bool make_change_once(Editor *editor, const PreparedScene *prepared, const ClientRequest *request,
                             int64_t *revision, Error *err)
{
    uint64_t key = hash_bytes(0, request->key, strlen(request->key)), hash;
    if (!hash_request(request, &hash, err))
        return false;
    uint32_t number = index_map_find(&editor->keys, &key, sizeof key);
    if (number != INDEX_MAP_ABSENT) {
        *revision = editor->keyed[number].revision;
        return editor->keyed[number].request_hash == hash ||
               error_set(err, ERROR_CONFLICT, "this key has been used for a different change");
    }
    if (!make_change(editor, prepared, NULL, request, revision, err) ||
        !index_map_add(&editor->keys, &key, sizeof key, &number, err))
        return false;
    editor->keyed[number] = (KeyedChange){hash, *revision};
    return true;
}

bool editor_apply(Editor *editor, const PreparedScene *prepared, Ticket *ticket, const ClientRequest *request,
                  int64_t *revision, Error *err)
{
    // An undo whose target is chosen here would reach the store with another target the second time.
    bool chooses_target = request->type == REQUEST_UNDO && request->revision == PARAM_UNSET && !ticket;
    bool keeps_key = request->key && (!prepared->world || chooses_target);
    if (!check_editable(prepared->scene, err) || !make_room(editor, prepared, keeps_key, err))
        return false;
    return keeps_key ? make_change_once(editor, prepared, request, revision, err)
                     : make_change(editor, prepared, ticket, request, revision, err);
}

void editor_free(Editor *editor)
{
    mem_free(editor->undoable);
    index_map_free(&editor->keys);
    mem_free(editor->keyed);
    budget_release(editor->reserved);
    *editor = (Editor){0};
}
