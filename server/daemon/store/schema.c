// A store's format is the number of migrations that it has had, and a new store goes through all of them.
//
// A migration that has been released never changes. A new one only adds tables, and columns that may be left out, so
// that daemons of the release before can run on until they are replaced. Each is tested from a store that that release
// wrote, under tests/inputs/stores.
#include "store/schema.h"

#include <stdio.h>

#include "base/digest.h"
#include "base/log.h"

enum { MOST_TRIES = 5 };

const char *const schema_tables[] = {"blobs",  "assets",  "jobs",         "parts",          "needs",   "files",
                                     "worlds", "changes", "change_packs", "deleted_worlds", "tickets", NULL};

// Times are in microseconds.
static const char *const to_format_1[] = {
    // A blob with no owner is on its way in or out, and is removed once it expires.
    "CREATE TABLE blobs (key TEXT PRIMARY KEY, bytes BIGINT NOT NULL, owner TEXT, expires BIGINT)",
    "CREATE INDEX blobs_by_owner ON blobs (owner)",

    ("CREATE TABLE assets (id TEXT PRIMARY KEY, created BIGINT NOT NULL, name TEXT NOT NULL, blob TEXT NOT NULL,"
     "bytes BIGINT NOT NULL, loaded_bytes BIGINT NOT NULL, summary TEXT NOT NULL)"),
    "CREATE INDEX assets_by_age ON assets (created, id)",

    // `outcome` is null until the job ends. The long texts come last, as SQLite reads a row from its start.
    ("CREATE TABLE jobs (id TEXT PRIMARY KEY, created BIGINT NOT NULL, finished BIGINT, outcome TEXT,"
     "kind TEXT NOT NULL, frames BIGINT NOT NULL, frames_done BIGINT DEFAULT 0, vertices BIGINT DEFAULT 0,"
     "triangles BIGINT DEFAULT 0, prepare_time BIGINT DEFAULT 0, mesh_time BIGINT DEFAULT 0,"
     "render_time BIGINT DEFAULT 0, encode_time BIGINT DEFAULT 0, total_time BIGINT DEFAULT 0, renderer TEXT,"
     "method TEXT, error TEXT, request_key TEXT UNIQUE, request_digest TEXT, formats TEXT NOT NULL,"
     "params TEXT NOT NULL, request TEXT)"),
    "CREATE INDEX jobs_by_age ON jobs (created, id)",
    "CREATE INDEX jobs_by_outcome ON jobs (outcome)",

    // The queue: the ranges of frames that are still to be made. `lease` is null while one waits for a worker.
    ("CREATE TABLE parts (job TEXT, first_frame BIGINT, frames BIGINT NOT NULL, created BIGINT NOT NULL,"
     "weight BIGINT NOT NULL, lease TEXT, expires BIGINT, frames_done BIGINT DEFAULT 0, crashes BIGINT DEFAULT 0,"
     "PRIMARY KEY (job, first_frame))"),
    "CREATE INDEX parts_waiting ON parts (created, first_frame) WHERE lease IS NULL",
    "CREATE INDEX parts_leased ON parts (lease) WHERE lease IS NOT NULL",

    // The assets that unfinished jobs name. From format 2 on, either column may also hold the id of a world.
    "CREATE TABLE needs (job TEXT, asset TEXT, PRIMARY KEY (job, asset))",
    "CREATE INDEX needs_by_asset ON needs (asset)",

    // A result is a run of bytes in a blob. One that holds several frames has a row for each part of its job.
    ("CREATE TABLE files (job TEXT, name TEXT, frame BIGINT, place BIGINT NOT NULL, format TEXT NOT NULL,"
     "blob TEXT NOT NULL, start BIGINT NOT NULL, bytes BIGINT NOT NULL, origin TEXT, PRIMARY KEY (job, name, frame))"),
    NULL,
};

static const char *const to_format_2[] = {
    // A JSON array of strings.
    "ALTER TABLE jobs ADD COLUMN notes TEXT NOT NULL DEFAULT '[]'",

    // Defaults have changed, and a job that is under way must end as it began: with those that were in force.
    ("UPDATE jobs SET request = '{\"kind\":\"' || kind || '\",\"formats\":' || formats ||"
     "',\"params\":{\"lighting\":\"plain\",\"ground\":false,' || substr(params, 2) || '}' "
     "WHERE outcome IS NULL AND kind <> 'terrain'"),

    // How long the whole job is likely to take, from what has been measured of it; 0 until something has.
    "ALTER TABLE jobs ADD COLUMN expected_time BIGINT NOT NULL DEFAULT 0",

    // See checksums.h. Null for results that were stored without.
    "ALTER TABLE files ADD COLUMN checksums TEXT",

    // Null stands for `created`. Nothing says when the assets that are there now were last used, so it may be today.
    "ALTER TABLE assets ADD COLUMN used BIGINT",
    ("UPDATE assets SET used = " SQL_NOW),

    // 1 if the latest read found its file missing or changed.
    "ALTER TABLE assets ADD COLUMN damaged BIGINT NOT NULL DEFAULT 0",

    // How many uploaders of a temporary asset have not yet deleted it; 0 for an asset that is not temporary.
    "ALTER TABLE assets ADD COLUMN holds BIGINT NOT NULL DEFAULT 0",

    // The READER_VERSION that wrote `summary` and `loaded_bytes`. Those never change, since a daemon of that version
    // may still be running, and must find what it will load. Any other version puts its own in `reread` and
    // `reread_bytes`.
    "ALTER TABLE assets ADD COLUMN reader BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE assets ADD COLUMN reread_by BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE assets ADD COLUMN reread_bytes BIGINT",
    "ALTER TABLE assets ADD COLUMN reread TEXT",

    // `edits` counts the brushes in all of its changes, and `ground` is JSON.
    ("CREATE TABLE worlds (id TEXT PRIMARY KEY, created BIGINT NOT NULL, changed BIGINT NOT NULL,"
     "name TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL, edits BIGINT NOT NULL, ground TEXT NOT NULL)"),
    "CREATE INDEX worlds_by_age ON worlds (created, id)",

    // A world's log, from revision 0. See worlds/world_rows.h.
    ("CREATE TABLE changes (world TEXT, revision BIGINT, created BIGINT NOT NULL, author TEXT NOT NULL,"
     "undoes BIGINT NOT NULL, undone_by BIGINT, request_key TEXT, change TEXT NOT NULL, PRIMARY KEY (world, "
     "revision))"),
    "CREATE UNIQUE INDEX changes_by_key ON changes (world, author, request_key) WHERE request_key IS NOT NULL",
    "CREATE INDEX changes_in_force ON changes (world, author, revision) WHERE undoes = 0 AND undone_by IS NULL",
    "CREATE TABLE change_packs (world TEXT, revision BIGINT, changes TEXT NOT NULL, PRIMARY KEY (world, revision))",

    // Their changes up to `revision` have yet to be deleted.
    "CREATE TABLE deleted_worlds (id TEXT PRIMARY KEY, revision BIGINT NOT NULL)",

    // `digest` is that of its token, and `terms` the JSON that asked for it, with the defaults filled in.
    ("CREATE TABLE tickets (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, world TEXT NOT NULL,"
     "expires BIGINT NOT NULL, terms TEXT NOT NULL)"),
    "CREATE INDEX tickets_by_expiry ON tickets (expires)",
    NULL,
};

static const char *const *const migrations[] = {to_format_1, to_format_2};
enum { CURRENT_FORMAT = COUNT_OF(migrations) };

// Makes the one row of the table `store` if there is none, with format 0. Returns the format.
static int read_identity(Sql *sql, StoreIdentity *out)
{
    sql_run(sql, "CREATE TABLE IF NOT EXISTS store (format BIGINT NOT NULL, id TEXT NOT NULL, marked BIGINT NOT NULL)");
    const SqlRow *row = sql_run(sql, "SELECT format, id, marked FROM store");
    *out = (StoreIdentity){.marked = sql_number(row, 2)};
    if (row) {
        snprintf(out->id, sizeof out->id, "%s", row->cell[1]);
    } else {
        sql->ok = sql->ok && digest_random(out->id, sizeof out->id, sql->err);
        sql_run(sql, "INSERT INTO store VALUES (0, $1, 0)", SQL_TEXT(out->id));
    }
    int64_t format = sql_number(row, 0);
    if (format < 0 || format > CURRENT_FORMAT)
        sql_fail(sql, ERROR_CONFLICT, "the store has format %s, and this isoforged reads up to %d; use a newer one",
                 row->cell[0], CURRENT_FORMAT);
    return (int)format;
}

static bool try_to_migrate(Database *database, StoreIdentity *out, int *old_format, Error *err)
{
    Sql sql = sql_begin(database, SQL_EXCLUSIVE, err);
    *old_format = read_identity(&sql, out);
    for (int format = *old_format; sql.ok && format < CURRENT_FORMAT; format++) {
        for (const char *const *statement = migrations[format]; *statement; statement++)
            sql_run(&sql, *statement);
        sql_run(&sql, "UPDATE store SET format = $1", SQL_INT(format + 1));
    }
    return sql_end(&sql);
}

bool schema_migrate(Database *database, StoreIdentity *out, Error *err)
{
    int old_format;
    // Altering several tables can deadlock with a daemon that is at work in them, and PostgreSQL then aborts either.
    for (int tries = 1; !try_to_migrate(database, out, &old_format, err); tries++)
        if (err->kind != ERROR_UNAVAILABLE || old_format == 0 || tries == MOST_TRIES)
            return false;
    if (old_format > 0 && old_format < CURRENT_FORMAT)
        log_line("upgraded the store from format %d to %d", old_format, CURRENT_FORMAT);
    return true;
}
