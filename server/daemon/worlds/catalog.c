#include "worlds/catalog.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/digest.h"
#include "kinds/scene.h"
#include "kinds/terrain.h"
#include "kinds/terrain_edits.h"
#include "store/assets.h"
#include "store/rows.h"
#include "store/schema.h"
#include "worlds/world_rows.h"
#include "worlds/worlds.h"

#define PAGE_TEXT_BYTES (512 * KIB) // Of stored changes, which take about half of what they do in JSON.

typedef struct Need {
    Sql *sql;
    const char *user_id;
} Need;

static void insert_need(const Need *need, const char *id)
{
    sql_run(need->sql, "INSERT INTO needs VALUES ($1, $2) ON CONFLICT DO NOTHING", SQL_TEXT(need->user_id),
            SQL_TEXT(id));
}

static bool need_asset(void *context, const char *id, Error *err)
{
    const Need *need = context;
    if (!sql_run(need->sql, "SELECT 1 FROM assets WHERE id = $1 FOR KEY SHARE", SQL_TEXT(id)))
        return need->sql->ok && error_set(err, ERROR_CONFLICT, "asset %s has just been deleted", id);
    insert_need(need, id);
    return need->sql->ok;
}

void needs_add(Sql *sql, const char *user_id, const Scene *scene)
{
    Need need = {sql, user_id};
    sql->ok = sql->ok && scene_each_asset(scene, need_asset, &need, sql->err);
    if (!scene->world_name)
        return;
    const char *id = json_get_text(scene->ground, GROUND_WORLD_ID);
    if (!sql_run(sql, "SELECT 1 FROM worlds WHERE id = $1 FOR KEY SHARE", SQL_TEXT(id)))
        sql_fail(sql, ERROR_CONFLICT, "the world %s has just been deleted", scene->world_name);
    insert_need(&need, id);
}

// A ground also holds what no parameter sets.
static cJSON *params_of(cJSON *ground)
{
    ParamGroup group = {&terrain_kind.params, NULL};
    for (cJSON *member = ground ? ground->child : NULL, *next; member; member = next) {
        next = member->next;
        if (!param_type_name(&group, 1, member->string))
            cJSON_Delete(cJSON_DetachItemViaPointer(ground, member));
    }
    return ground;
}

static cJSON *describe(Sql *sql, const char *id, size_t *size)
{
    enum { NAME, REVISION, EDITS, CREATED, CHANGED, GROUND };
    const SqlRow *row =
        sql_run(sql, "SELECT name, revision, edits, created, changed, ground FROM worlds WHERE id = $1", SQL_TEXT(id));
    if (!row)
        return NULL;
    *size += strlen(row->cell[GROUND]);
    cJSON *world = json_with_text(json_with_text(cJSON_CreateObject(), "name", row->cell[NAME]), "id", id);
    world = json_with_number(world, "revision", (double)sql_number(row, REVISION));
    world = json_with_number(world, "edits", (double)sql_number(row, EDITS));
    world = json_with(json_with(world, "created", row_time(row, CREATED)), "changed", row_time(row, CHANGED));
    return json_with(world, "params", params_of(row_json(row, GROUND)));
}

static cJSON *describe_named(Sql *sql, const char *name)
{
    const SqlRow *row = world_row_find(sql, name);
    return row ? describe(sql, row->cell[0], &(size_t){0}) : NULL;
}

cJSON *worlds_get(Store *store, const char *name, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    return rows_end_with(&sql, describe_named(&sql, name));
}

cJSON *worlds_list(Store *store, Page page, Error *err)
{
    return rows_page(store_database(store), "worlds", page, describe, err);
}

typedef struct NewWorld {
    char id[WORLD_ID_LENGTH + 1];
    const char *name;
    Scene *scene;
    cJSON *ground;
    Buffer ground_text, first, first_text;
    ChangeSummary summary; // Of `first`.
} NewWorld;

static bool check_name(const char *name, Error *err)
{
    size_t length = 0;
    while (isalnum((uint8_t)name[length]) || (length > 0 && name[length] && strchr("-_.", name[length])))
        length++;
    return (length > 0 && length <= WORLD_NAME_MOST && !name[length]) ||
           error_param(
               err, "name",
               "a world's name is up to %d ASCII letters, digits and \"-_.\", and starts with a letter or digit",
               WORLD_NAME_MOST);
}

static bool resolve(Store *store, const cJSON *params, NewWorld *world, Error *err)
{
    if (params && !cJSON_IsObject(params))
        return error_param(err, "params", "params must be an object, such as {\"preset\": \"hills\"}");
    world->scene = scene_open(&terrain_kind, json_borrow(params), assets_source(store), err);
    world->ground = world->scene ? terrain_ground(world->scene, &world->first, err) : NULL;
    return world->ground && json_print(world->ground, &world->ground_text, err) &&
           change_summarize(buffer_bytes(&world->first), &world->summary, err) &&
           change_encode(buffer_bytes(&world->first), &world->first_text, err);
}

static void expect_same(Sql *sql, const NewWorld *world)
{
    const SqlRow *row = sql_run(
        sql, "SELECT ground, change FROM worlds JOIN changes ON world = id WHERE name = $1 AND changes.revision = 0",
        SQL_TEXT(world->name));
    cJSON *ground = row ? row_json(row, 0) : NULL;
    if (!row || !cJSON_Compare(ground, world->ground, true) ||
        strcmp(row->cell[1], (char *)world->first_text.data) != 0)
        sql_fail(sql, ERROR_CONFLICT, "there is a world %s already, made from other parameters; delete it first",
                 world->name);
    cJSON_Delete(ground);
}

static cJSON *insert(Store *store, const NewWorld *world, bool *is_new, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    *is_new = sql_run(&sql,
                      "INSERT INTO worlds VALUES ($1, " SQL_NOW ", " SQL_NOW ", $2, 0, $3, $4) "
                      "ON CONFLICT DO NOTHING RETURNING 1",
                      SQL_TEXT(world->id), SQL_TEXT(world->name), SQL_INT(world->summary.brush_count),
                      SQL_TEXT((char *)world->ground_text.data)) != NULL;
    if (*is_new) {
        change_rows_insert(&sql, world->id, &(NewChange){.author = "", .text = (char *)world->first_text.data});
        needs_add(&sql, world->id, world->scene);
        // They outlast their uploaders' interest in them.
        sql_run(&sql, "UPDATE assets SET holds = 0 WHERE id IN (SELECT asset FROM needs WHERE job = $1)",
                SQL_TEXT(world->id));
    } else if (world_row_find(&sql, world->name)) {
        expect_same(&sql, world);
    }
    return rows_end_with(&sql, describe_named(&sql, world->name));
}

cJSON *worlds_create(Store *store, const char *name, const cJSON *params, bool *is_new, Error *err)
{
    NewWorld world = {.name = name};
    bool ready = check_name(name, err) && resolve(store, params, &world, err) &&
                 store_has_room(store, world.ground_text.size + world.first_text.size, err) &&
                 digest_random(world.id, sizeof world.id, err);
    cJSON *json = ready ? insert(store, &world, is_new, err) : NULL;
    while (ready && !json && err->kind == ERROR_NOT_FOUND) // The world that had the name has just been deleted.
        json = insert(store, &world, is_new, err);
    cJSON_Delete(world.ground);
    scene_close(world.scene);
    buffer_free(&world.ground_text);
    buffer_free(&world.first);
    buffer_free(&world.first_text);
    return json;
}

// Deleting first waits for any change, ticket or job that is being stored for this world.
static void delete_rows(Sql *sql, const char *name)
{
    const SqlRow *row = sql_run(sql, "DELETE FROM worlds WHERE name = $1 RETURNING id, revision", SQL_TEXT(name));
    if (!row) {
        sql_fail(sql, ERROR_NOT_FOUND, "there is no world \"%.80s\"", name);
        return;
    }
    const char *id = row->cell[0];
    const SqlRow *need = sql_run(sql, "SELECT job FROM needs WHERE asset = $1 LIMIT 1", SQL_TEXT(id));
    if (need)
        sql_fail(sql, ERROR_CONFLICT, "job %s still needs this world; let it finish, or cancel it", need->cell[0]);
    sql_run(sql, "DELETE FROM needs WHERE job = $1", SQL_TEXT(id));
    sql_run(sql, "DELETE FROM tickets WHERE world = $1", SQL_TEXT(id));
    sql_run(sql, "INSERT INTO deleted_worlds VALUES ($1, $2)", SQL_TEXT(id), SQL_INT(sql_number(row, 1)));
    char notification[64];
    snprintf(notification, sizeof notification, NOTIFY_GONE " %s", id);
    sql_notify(sql, notification);
}

bool worlds_delete(Store *store, const char *name, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    delete_rows(&sql, name);
    if (!sql_end(&sql))
        return false;
    Error ignored; // The next deletion finishes what this one leaves.
    (void)!change_rows_purge(store_database(store), &ignored);
    return true;
}

static cJSON *describe_change(Sql *sql, const SqlRow *row)
{
    const char *author = row->cell[CHANGE_AUTHOR], *text = row->cell[CHANGE_TEXT];
    cJSON *json = json_with_number(cJSON_CreateObject(), "revision", (double)sql_number(row, CHANGE_REVISION));
    json = json_with_text(json_with(json, "created", row_time(row, CHANGE_CREATED)), "ticket", *author ? author : NULL);
    if (sql_number(row, CHANGE_UNDOES))
        return json_with_number(json, "undoes", (double)sql_number(row, CHANGE_UNDOES));
    Buffer change = {0};
    sql->ok = sql->ok && change_decode(&text, &change, sql->err) &&
              change_summarize(buffer_bytes(&change), &(ChangeSummary){0}, sql->err);
    json = json_with(json, "edits", sql->ok ? terrain_edits_json(buffer_bytes(&change)) : NULL);
    buffer_free(&change);
    return row->cell[CHANGE_UNDONE_BY] ? json_with(json, "undone_by", row_json(row, CHANGE_UNDONE_BY)) : json;
}

cJSON *worlds_list_changes(Store *store, const char *name, int64_t after, int limit, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    const SqlRow *world = world_row_find(&sql, name), *row = NULL;
    int64_t latest = sql_number(world, 1);
    cJSON *changes = cJSON_CreateArray();
    for (size_t size = 0; world && after < latest && limit > 0 && size < PAGE_TEXT_BYTES; row = row->next) {
        row = row ? row : change_rows_after(&sql, world->cell[0], after);
        if (!row)
            break;
        after = sql_number(row, CHANGE_REVISION);
        size += strlen(row->cell[CHANGE_TEXT]);
        if (*row->cell[CHANGE_TEXT]) { // Revision 0 may have no brushes.
            changes = json_append(changes, describe_change(&sql, row));
            limit--;
        }
    }
    cJSON *page = json_with_number(json_with(cJSON_CreateObject(), "changes", changes), "revision", (double)latest);
    page = json_with(page, "next", after < latest ? cJSON_CreateNumber((double)after) : cJSON_CreateNull());
    return rows_end_with(&sql, page);
}
