#include "store/blobs.h"

#include <stdio.h>
#include <string.h>

#include "base/digest.h"
#include "base/memory.h"
#include "store/internal.h"

// A blob must find its owner in the first half of this time, so that keeping and sweeping can never meet.
#define UNOWNED_LIFE (6 * 3600 * (int64_t)SQL_SECOND)

enum { RANDOM_DIGITS = 32, SWEPT_AT_ONCE = 256 };

static bool note_outage(Store *store, const Error *err)
{
    store->file_outages += err->kind == ERROR_UNAVAILABLE;
    return false;
}

static bool choose_key(Blob *blob, const char *suffix, Error *err)
{
    char digits[RANDOM_DIGITS + 1];
    if (!digest_random(digits, sizeof digits, err))
        return false;
    snprintf(blob->key, sizeof blob->key, "%s.%s", digits, suffix);
    return true;
}

bool blob_put(Store *store, const Spool *spool, const char *suffix, Blob *blob, Error *err)
{
    if (!blob->key[0] && !choose_key(blob, suffix, err))
        return false;
    Sql sql = sql_begin(store->database, SQL_SCRIBBLE, err);
    sql_run(&sql, "DELETE FROM blobs WHERE key = $1", SQL_TEXT(blob->key));
    store_check_limit(store, &sql, spool->size);
    sql_run(&sql, "INSERT INTO blobs (key, bytes, expires) VALUES ($1, $2, " SQL_NOW " + $3)", SQL_TEXT(blob->key),
            SQL_INT(spool->size), SQL_INT(UNOWNED_LIFE));
    return sql_end(&sql) &&
           (store->files->put(store->files, blob->key, spool->descriptor, spool->size, err) || note_outage(store, err));
}

void blob_keep(Sql *sql, const Blob *blob, const char *owner)
{
    if (!sql_run(sql,
                 "UPDATE blobs SET owner = $2, expires = NULL WHERE key = $1 AND expires > " SQL_NOW
                 " + $3 RETURNING 1",
                 SQL_TEXT(blob->key), SQL_TEXT(owner), SQL_INT(UNOWNED_LIFE / 2)))
        sql_fail(sql, ERROR_TIMEOUT, "storing a file took so many hours that it was given up");
}

void blob_discard(Store *store, const Blob *blob)
{
    if (!blob->key[0])
        return;
    Error ignored;
    Sql sql = sql_begin(store->database, SQL_SCRIBBLE, &ignored);
    sql_run(&sql, "UPDATE blobs SET expires = 0 WHERE key = $1 AND owner IS NULL", SQL_TEXT(blob->key));
    if (sql_end(&sql))
        blobs_sweep(store);
}

void blobs_release(Sql *sql, const char *owner)
{
    sql_run(sql, "UPDATE blobs SET owner = NULL, expires = 0 WHERE owner = $1", SQL_TEXT(owner));
}

Extent extent_from_row(const SqlRow *row, int first_column)
{
    Extent extent = {.offset = sql_number(row, first_column + 1), .size = sql_number(row, first_column + 2)};
    snprintf(extent.blob.key, sizeof extent.blob.key, "%s", row->cell[first_column]);
    return extent;
}

// Returns whether there may be more. No transaction is open while files are removed, as that can be slow.
static bool sweep_some(Store *store, int64_t lookahead, Error *err)
{
    Extent expired[SWEPT_AT_ONCE];
    size_t count = 0, removed = 0;
    Sql sql = sql_begin(store->database, SQL_READ, err);
    for (const SqlRow *row = sql_run(
             &sql, "SELECT key, 0, bytes FROM blobs WHERE owner IS NULL AND expires < " SQL_NOW " + $1 LIMIT $2",
             SQL_INT(lookahead), SQL_INT(SWEPT_AT_ONCE));
         row; row = row->next)
        expired[count++] = extent_from_row(row, 0);
    if (!sql_end(&sql))
        return false;
    while (removed < count && store->files->remove(store->files, expired[removed].blob.key, expired[removed].size, err))
        removed++;
    if (!removed)
        return false;
    sql = sql_begin(store->database, SQL_SCRIBBLE, err);
    for (size_t i = 0; i < removed; i++)
        sql_run(&sql, "DELETE FROM blobs WHERE key = $1", SQL_TEXT(expired[i].blob.key));
    return sql_end(&sql) && removed == SWEPT_AT_ONCE;
}

void blobs_sweep(Store *store)
{
    for (Error ignored; sweep_some(store, 0, &ignored);)
        continue;
}

void blobs_sweep_all_unowned(Store *store)
{
    for (Error ignored; sweep_some(store, 2 * UNOWNED_LIFE, &ignored);)
        continue;
}

static int fetch(Store *store, const Extent *extent, Error *err)
{
    Spool *spool = spool_open(store, err);
    if (!spool)
        return -1;
    if (!store->files->get(store->files, extent->blob.key, extent->offset, extent->size, spool, err)) {
        note_outage(store, err);
        spool_close(spool);
        return -1;
    }
    int descriptor = spool->descriptor;
    mem_free(spool);
    return descriptor;
}

int blob_open(Store *store, const Extent *extent, uint64_t *offset, Error *err)
{
    Files *files = store->files;
    *offset = files->open ? extent->offset : 0;
    return files->open ? files->open(files, extent->blob.key, extent->offset + extent->size, err)
                       : fetch(store, extent, err);
}
