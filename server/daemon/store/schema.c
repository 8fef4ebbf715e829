#include "store/schema.h"

#include <stdio.h>

#include "base/digest.h"

// Times are in microseconds.
const Table schema_tables[] = {
    // A blob with no owner is on its way in or out, and is removed once it expires.
    {"blobs", "key TEXT PRIMARY KEY, bytes BIGINT NOT NULL, owner TEXT, expires BIGINT"},

    {"assets", "id TEXT PRIMARY KEY, created BIGINT NOT NULL, name TEXT NOT NULL, blob TEXT NOT NULL,"
               "bytes BIGINT NOT NULL, loaded_bytes BIGINT NOT NULL, summary TEXT NOT NULL"},

    // `outcome` is null until the job ends. The long texts come last, as SQLite reads a row from its start.
    {"jobs", "id TEXT PRIMARY KEY, created BIGINT NOT NULL, finished BIGINT, outcome TEXT, kind TEXT NOT NULL,"
             "frames BIGINT NOT NULL, frames_done BIGINT DEFAULT 0, vertices BIGINT DEFAULT 0,"
             "triangles BIGINT DEFAULT 0, prepare_time BIGINT DEFAULT 0, mesh_time BIGINT DEFAULT 0,"
             "render_time BIGINT DEFAULT 0, encode_time BIGINT DEFAULT 0, total_time BIGINT DEFAULT 0, renderer TEXT,"
             "method TEXT, error TEXT, request_key TEXT UNIQUE, request_digest TEXT, formats TEXT NOT NULL,"
             "params TEXT NOT NULL, request TEXT"},

    // The queue: the ranges of frames that are still to be made. `lease` is null while one waits for a worker.
    {"parts", "job TEXT, first_frame BIGINT, frames BIGINT NOT NULL, created BIGINT NOT NULL, weight BIGINT NOT NULL,"
              "lease TEXT, expires BIGINT, frames_done BIGINT DEFAULT 0, crashes BIGINT DEFAULT 0,"
              "PRIMARY KEY (job, first_frame)"},

    // The assets that unfinished jobs name.
    {"needs", "job TEXT, asset TEXT, PRIMARY KEY (job, asset)"},

    // A result is a run of bytes in a blob. One that holds several frames has a row for each part of its job.
    {"files", "job TEXT, name TEXT, frame BIGINT, place BIGINT NOT NULL, format TEXT NOT NULL, blob TEXT NOT NULL,"
              "start BIGINT NOT NULL, bytes BIGINT NOT NULL, origin TEXT, PRIMARY KEY (job, name, frame)"},
    {0},
};

static const char *const indexes[] = {
    "CREATE INDEX blobs_by_owner ON blobs (owner)",
    "CREATE INDEX assets_by_age ON assets (created, id)",
    "CREATE INDEX jobs_by_age ON jobs (created, id)",
    "CREATE INDEX jobs_by_outcome ON jobs (outcome)",
    "CREATE INDEX parts_waiting ON parts (created, first_frame) WHERE lease IS NULL",
    "CREATE INDEX parts_leased ON parts (lease) WHERE lease IS NOT NULL",
    "CREATE INDEX needs_by_asset ON needs (asset)",
};

static void create(Sql *sql)
{
    for (const Table *table = schema_tables; table->name; table++) {
        char statement[1024];
        snprintf(statement, sizeof statement, "CREATE TABLE %s (%s)", table->name, table->columns);
        sql_run(sql, statement);
    }
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        sql_run(sql, indexes[i]);
    StoreIdentity fresh = {0};
    sql->ok = sql->ok && digest_random(fresh.id, sizeof fresh.id, sql->err);
    sql_run(sql, "INSERT INTO store VALUES ($1, $2, 0)", SQL_INT(STORE_FORMAT), SQL_TEXT(fresh.id));
}

bool schema_settle(Database *database, StoreIdentity *out, Error *err)
{
    Sql sql = sql_begin(database, SQL_EXCLUSIVE, err);
    sql_run(&sql,
            "CREATE TABLE IF NOT EXISTS store (format BIGINT NOT NULL, id TEXT NOT NULL, marked BIGINT NOT NULL)");
    const SqlRow *row = sql_run(&sql, "SELECT format FROM store");
    if (!row)
        create(&sql);
    else if (sql_number(row, 0) > STORE_FORMAT)
        sql_fail(&sql, ERROR_CONFLICT, "the store has format %s, and this isoforged reads up to %d; use a newer one",
                 row->cell[0], STORE_FORMAT);
    row = sql_run(&sql, "SELECT id, marked FROM store");
    snprintf(out->id, sizeof out->id, "%s", row ? row->cell[0] : "");
    out->marked = sql_number(row, 1);
    return sql_end(&sql);
}
