#include "store/blobs.h"

#include <stdio.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/memory.h"

// A blob must find its owner in the first half of this time, so that keeping and sweeping can never meet.
#define UNOWNED_LIFE (6 * 3600 * (int64_t)SQL_SECOND)

enum { RANDOM_DIGITS = 32, SWEPT_AT_ONCE = 256 };

static bool choose_key(Blob *blob, const char *suffix, Error *err)
{
    char digits[RANDOM_DIGITS + 1];
    if (!digest_random(digits, sizeof digits, err))
        return false;
    snprintf(blob->key, sizeof blob->key, "%s.%s", digits, suffix);
    return true;
}

uint64_t blobs_stored_bytes(Sql *sql)
{
    return sql_number(sql_run(sql, "SELECT SUM(bytes) FROM blobs WHERE owner IS NOT NULL OR expires > 0"), 0);
}

void blobs_check_limit(const Blobs *blobs, Sql *sql, uint64_t bytes)
{
    if (!blobs->most_bytes)
        return;
    if (sql->mode != SQL_READ)
        sql_run(sql, "SELECT format FROM store FOR UPDATE");
    uint64_t stored = blobs_stored_bytes(sql);
    if (stored + MAX(bytes, 1) > blobs->most_bytes)
        sql_fail(sql, ERROR_NO_SPACE,
                 "the storage limit is %.1f MiB, with %.1f MiB stored and %.1f MiB more to come; delete jobs or assets "
                 "to make room",
                 (double)blobs->most_bytes / MIB, (double)stored / MIB, (double)bytes / MIB);
}

bool blob_put(const Blobs *blobs, const Spool *spool, const char *suffix, Blob *blob, Error *err)
{
    if (!blob->key[0] && !choose_key(blob, suffix, err))
        return false;
    Sql sql = sql_begin(blobs->database, SQL_NON_DURABLE, err);
    sql_run(&sql, "DELETE FROM blobs WHERE key = $1", SQL_TEXT(blob->key));
    blobs_check_limit(blobs, &sql, spool->size);
    sql_run(&sql, "INSERT INTO blobs (key, bytes, expires) VALUES ($1, $2, " SQL_NOW " + $3)", SQL_TEXT(blob->key),
            SQL_INT(spool->size), SQL_INT(UNOWNED_LIFE));
    if (!sql_end(&sql))
        return false;
    return blobs->files->put(blobs->files, blob->key, spool->descriptor, spool->size, err) ||
           monitor_note_failure(blobs->monitor, false, err);
}

bool blob_put_replacement(const Blobs *blobs, const Spool *spool, const char *suffix, Blob *blob, Error *err)
{
    Blobs unlimited = *blobs;
    unlimited.most_bytes = 0;
    return blob_put(&unlimited, spool, suffix, blob, err);
}

void blob_keep(Sql *sql, const Blob *blob, const char *owner)
{
    if (!sql_run(sql,
                 "UPDATE blobs SET owner = $2, expires = NULL WHERE key = $1 AND expires > " SQL_NOW
                 " + $3 RETURNING 1",
                 SQL_TEXT(blob->key), SQL_TEXT(owner), SQL_INT(UNOWNED_LIFE / 2)))
        sql_fail(sql, ERROR_TIMEOUT, "storing a file took so many hours that it was given up");
}

void blob_discard(const Blobs *blobs, const Blob *blob)
{
    if (!blob->key[0])
        return;
    Error ignored;
    Sql sql = sql_begin(blobs->database, SQL_NON_DURABLE, &ignored);
    sql_run(&sql, "UPDATE blobs SET expires = 0 WHERE key = $1 AND owner IS NULL", SQL_TEXT(blob->key));
    if (sql_end(&sql))
        blobs_sweep(blobs);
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
static bool sweep_some(const Blobs *blobs, int64_t lookahead, Error *err)
{
    Extent expired[SWEPT_AT_ONCE];
    size_t count = 0, removed = 0;
    Sql sql = sql_begin(blobs->database, SQL_READ, err);
    for (const SqlRow *row = sql_run(
             &sql, "SELECT key, 0, bytes FROM blobs WHERE owner IS NULL AND expires < " SQL_NOW " + $1 LIMIT $2",
             SQL_INT(lookahead), SQL_INT(SWEPT_AT_ONCE));
         row; row = row->next)
        expired[count++] = extent_from_row(row, 0);
    if (!sql_end(&sql))
        return false;
    while (removed < count && blobs->files->remove(blobs->files, expired[removed].blob.key, expired[removed].size, err))
        removed++;
    if (!removed)
        return false;
    sql = sql_begin(blobs->database, SQL_NON_DURABLE, err);
    for (size_t i = 0; i < removed; i++)
        sql_run(&sql, "DELETE FROM blobs WHERE key = $1", SQL_TEXT(expired[i].blob.key));
    return sql_end(&sql) && removed == SWEPT_AT_ONCE;
}

void blobs_sweep(const Blobs *blobs)
{
    for (Error ignored; monitor_health(blobs->monitor) == FILES_UP && sweep_some(blobs, 0, &ignored);)
        continue;
}

void blobs_sweep_all_unowned(const Blobs *blobs)
{
    for (Error ignored; sweep_some(blobs, 2 * UNOWNED_LIFE, &ignored);)
        continue;
}

static int fetch(const Blobs *blobs, const Extent *extent, Error *err)
{
    Spool *spool = spool_open(blobs->folder, false, err);
    if (!spool)
        return -1;
    if (!blobs->files->get(blobs->files, extent->blob.key, extent->offset, extent->size, spool, err)) {
        monitor_note_failure(blobs->monitor, true, err);
        spool_close(spool);
        return -1;
    }
    int descriptor = spool->descriptor;
    mem_free(spool);
    return descriptor;
}

int blob_open(const Blobs *blobs, const Extent *extent, uint64_t *offset, Error *err)
{
    Files *files = blobs->files;
    *offset = files->open ? extent->offset : 0;
    int descriptor = files->open ? files->open(files, extent->blob.key, extent->offset + extent->size, err)
                                 : fetch(blobs, extent, err);
    if (descriptor < 0 && err->kind == ERROR_NOT_FOUND)
        err->kind = ERROR_UNREADABLE;
    return descriptor;
}

bool blob_copy(const Blobs *source, const Blobs *target, const Extent *whole, Error *err)
{
    int descriptor = blob_open(source, whole, &(uint64_t){0}, err);
    if (descriptor < 0)
        return false;
    bool ok = target->files->put(target->files, whole->blob.key, descriptor, whole->size, err);
    close(descriptor);
    return ok;
}
