// A change is stored in base64. Reading a row costs far more than applying its brush, so each run of small changes is
// stored once more as a pack: their texts in one row, each followed by a space.
#include "worlds/world_rows.h"

#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#include "base/compute.h"

#define MOST_PACK_BYTES MIB
enum { PACK_CHANGES = 256, ROWS_AT_ONCE = 32, PURGED_AT_ONCE = 2048 };

const SqlRow *world_row_find(Sql *sql, const char *name)
{
    const SqlRow *row = sql_run(sql,
                                sql->mode == SQL_READ ? "SELECT id, revision FROM worlds WHERE name = $1"
                                                      : "SELECT id, revision FROM worlds WHERE name = $1 FOR KEY SHARE",
                                SQL_TEXT(name));
    if (!row)
        sql_fail(sql, ERROR_NOT_FOUND,
                 "there is no world \"%.80s\"; `isoforge worlds create NAME` or PUT /v1/worlds/NAME makes one", name);
    return row;
}

bool change_encode(Bytes change, Buffer *text, Error *err)
{
    uint8_t *room = buffer_room(text, 4 * howmany(change.size, 3) + 1, err);
    if (room)
        text->size = (size_t)EVP_EncodeBlock(room, change.data, (int)change.size);
    return room != NULL;
}

bool change_decode(const char **text, Buffer *change, Error *err)
{
    const char *start = *text, *end = strchrnul(start, ' ');
    size_t length = (size_t)(end - start);
    *text = *end ? end + 1 : end;
    change->size = 0;
    uint8_t *room = buffer_room(change, length + 1, err);
    if (!room)
        return false;
    int size = EVP_DecodeBlock(room, (const uint8_t *)start, (int)length);
    if (size < 0)
        return error_set(err, ERROR_UNREADABLE, "a stored change is damaged");
    change->size = size ? (size_t)(size - (end[-1] == '=') - (end[-2] == '=')) : 0;
    return true;
}

const SqlRow *change_rows_after(Sql *sql, const char *world_id, int64_t revision)
{
    int64_t last = (revision / ROWS_AT_ONCE + 1) * ROWS_AT_ONCE; // So that a reader meets the start of each pack.
    return sql_run(sql,
                   "SELECT revision, change, created, author, undoes, undone_by FROM changes "
                   "WHERE world = $1 AND revision > $2 AND revision <= $3 ORDER BY revision",
                   SQL_TEXT(world_id), SQL_INT(revision), SQL_INT(last));
}

const SqlRow *change_rows_packed_after(Sql *sql, const char *world_id, int64_t revision)
{
    if (revision % PACK_CHANGES != 0)
        return change_rows_after(sql, world_id, revision);
    const SqlRow *packs =
        sql_run(sql,
                "SELECT revision, changes FROM change_packs "
                "WHERE world = $1 AND revision > $2 AND revision <= $3 ORDER BY revision",
                SQL_TEXT(world_id), SQL_INT(revision), SQL_INT(revision + ROWS_AT_ONCE * PACK_CHANGES));
    return sql_number(packs, 0) == revision + 1 ? packs : change_rows_after(sql, world_id, revision);
}

static void insert_pack(Sql *sql, const char *world_id, int64_t first)
{
    Buffer text = {0};
    for (int64_t after = first - 1; after < first - 1 + PACK_CHANGES && text.size <= MOST_PACK_BYTES;
         after += ROWS_AT_ONCE) {
        for (const SqlRow *row = change_rows_after(sql, world_id, after); row && sql->ok; row = row->next)
            sql->ok = buffer_print(&text, sql->err, "%s ", row->cell[CHANGE_TEXT]);
    }
    if (text.size <= MOST_PACK_BYTES)
        sql_run(sql, "INSERT INTO change_packs VALUES ($1, $2, $3)", SQL_TEXT(world_id), SQL_INT(first),
                SQL_TEXT((char *)text.data));
    buffer_free(&text);
}

void change_rows_insert(Sql *sql, const char *world_id, const NewChange *change)
{
    sql_run(sql,
            "INSERT INTO changes (world, revision, created, author, undoes, request_key, change) "
            "VALUES ($1, $2, " SQL_NOW ", $3, $4, $5, $6)",
            SQL_TEXT(world_id), SQL_INT(change->revision), SQL_TEXT(change->author), SQL_INT(change->undoes),
            SQL_TEXT(change->key), SQL_TEXT(change->text));
    if (change->undoes)
        sql_run(sql, "UPDATE changes SET undone_by = $3 WHERE world = $1 AND revision = $2", SQL_TEXT(world_id),
                SQL_INT(change->undoes), SQL_INT(change->revision));
    if (change->revision > 0 && change->revision % PACK_CHANGES == 0)
        insert_pack(sql, world_id, change->revision - PACK_CHANGES + 1);
}

bool change_rows_purge(Database *database, Error *err)
{
    while (task_continue(err)) {
        Sql sql = sql_begin(database, SQL_NON_DURABLE, err);
        const SqlRow *world = sql_run(&sql, "SELECT id, revision FROM deleted_worlds LIMIT 1 FOR UPDATE SKIP LOCKED");
        if (!world)
            return sql_end(&sql);
        const char *id = world->cell[0];
        // Without the upper bound, PostgreSQL would scan the rows that it has deleted again and again.
        int64_t last = sql_number(world, 1), kept = last - PURGED_AT_ONCE;
        sql_run(&sql, "DELETE FROM changes WHERE world = $1 AND revision > $2 AND revision <= $3", SQL_TEXT(id),
                SQL_INT(kept), SQL_INT(last));
        sql_run(&sql, "DELETE FROM change_packs WHERE world = $1 AND revision > $2 AND revision <= $3", SQL_TEXT(id),
                SQL_INT(kept), SQL_INT(last));
        sql_run(&sql, "UPDATE deleted_worlds SET revision = $2 WHERE id = $1", SQL_TEXT(id), SQL_INT(kept));
        sql_run(&sql, "DELETE FROM deleted_worlds WHERE id = $1 AND revision < 0", SQL_TEXT(id));
        if (!sql_end(&sql))
            return false;
        usleep(1000); // SQLite's writers queue on a mutex, which this thread would take again before they woke.
    }
    return false;
}
