// From SQLite to a cluster: the bytes first, then every row in one transaction.
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "store/schema.h"
#include "store/store.h"

enum { ROWS_AT_ONCE = 64 };

static void check_empty(Sql *target)
{
    if (sql_run(target, "SELECT 1 FROM jobs UNION ALL SELECT 1 FROM assets UNION ALL SELECT 1 FROM worlds LIMIT 1"))
        sql_fail(target, ERROR_CONFLICT, "the cluster already holds jobs, assets or worlds; migrate into an empty one");
}

// Keys are kept, so a second try writes over what a failed one left.
static bool copy_blobs(Store *source, Store *target, Error *err)
{
    Sql sql = sql_begin(store_database(source), SQL_READ, err);
    for (const SqlRow *row = sql_run(&sql, "SELECT key, 0, bytes FROM blobs WHERE owner IS NOT NULL"); row && sql.ok;
         row = row->next) {
        Extent blob = extent_from_row(row, 0);
        sql.ok = blob_copy(store_blobs(source), store_blobs(target), &blob, err);
    }
    return sql_end(&sql);
}

// A source row has its rowid first.
static void insert_row(Sql *target, const char *table, const SqlRow *row, int columns)
{
    char statement[256];
    SqlValue values[SQL_MOST_VALUES];
    int length = snprintf(statement, sizeof statement, "INSERT INTO %s VALUES (", table);
    for (int i = 1; i <= columns; i++) {
        values[i - 1] = (SqlValue)SQL_TEXT(row->cell[i]);
        length += snprintf(statement + length, sizeof statement - length, "$%d%c", i, i < columns ? ',' : ')');
    }
    sql_run_values(target, statement, values, columns);
}

// Copies some rows after *rowid, and moves it on. Returns whether there were any.
static bool copy_some_rows(Store *source, Sql *target, const char *table, int64_t *rowid)
{
    char statement[128];
    snprintf(statement, sizeof statement, "SELECT rowid, * FROM %s WHERE rowid > $1 ORDER BY rowid LIMIT $2", table);
    int64_t before = *rowid;
    Sql sql = sql_begin(store_database(source), SQL_READ, target->err);
    int columns = (int)sql_number(sql_run(&sql, "SELECT COUNT(*) FROM pragma_table_info($1)", SQL_TEXT(table)), 0);
    for (const SqlRow *row = sql_run(&sql, statement, SQL_INT(before), SQL_INT(ROWS_AT_ONCE)); row; row = row->next) {
        insert_row(target, table, row, columns);
        *rowid = sql_number(row, 0);
    }
    target->ok = sql_end(&sql) && target->ok;
    return *rowid != before;
}

static bool copy_rows(Store *source, Store *target, Error *err)
{
    Sql sql = sql_begin(store_database(target), SQL_EXCLUSIVE, err);
    check_empty(&sql);
    for (const char *const *table = schema_tables; *table; table++)
        for (int64_t rowid = 0; sql.ok && copy_some_rows(source, &sql, *table, &rowid);)
            continue;
    sql_notify(&sql, NOTIFY_WORK);
    return sql_end(&sql);
}

static bool copy_store(Store *source, Store *target, Error *err)
{
    StoreCounts counts;
    Sql sql = sql_begin(store_database(target), SQL_READ, err);
    check_empty(&sql);
    if (!sql_end(&sql) || !store_count(source, &counts, err) || !copy_blobs(source, target, err) ||
        !copy_rows(source, target, err))
        return false;
    log_line("migrated every job and world, %llu assets and %.1f MiB of files", (unsigned long long)counts.assets,
             (double)counts.stored_bytes / MIB);
    return true;
}

bool store_migrate(const StoreOptions *options, Error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" SQLITE_FILE_NAME, options->data);
    if (!options->database)
        return error_set(err, ERROR_INVALID, "migrate needs --database and --files, the cluster to copy into");
    if (access(path, F_OK) != 0)
        return error_set(err, ERROR_NOT_FOUND, "%s holds no store to migrate; name its folder with --data",
                         options->data);
    Store *source = store_attach(&(StoreOptions){.data = options->data}, err);
    Store *target = source ? store_attach(options, err) : NULL;
    bool ok = target && copy_store(source, target, err);
    store_close(target);
    store_close(source);
    return ok;
}
