// SQLite, in write-ahead mode, in a folder that one process has to itself.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/disk.h"
#include "store/sql_driver.h"

enum { LONGEST_STATEMENT = 2048, BUSY_MILLISECONDS = 10000 };

typedef struct SqliteFile {
    int folder; // Holds the lock.
    char path[PATH_MAX];
} SqliteFile;

static bool report(sqlite3 *connection, Error *err)
{
    int code = sqlite3_errcode(connection);
    errno = sqlite3_system_errno(connection);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && errno)
        return error_from_errno(err, "SQLite cannot use its file");
    ErrorKind kind = code == SQLITE_FULL    ? ERROR_NO_SPACE
                     : code == SQLITE_NOMEM ? ERROR_NO_MEMORY
                     : code == SQLITE_BUSY  ? ERROR_UNAVAILABLE
                                            : ERROR_INTERNAL;
    return error_set(err, kind, "SQLite: %s", sqlite3_errmsg(connection));
}

static void microseconds(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count, (void)values;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    sqlite3_result_int64(context, (int64_t)now.tv_sec * SQL_SECOND + now.tv_nsec / 1000);
}

static void *sqlite_connect(void *context, Error *err)
{
    const SqliteFile *file = context;
    sqlite3 *connection;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    // A short log fits in the room that disk.h keeps free.
    const char *settings = "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 256; PRAGMA temp_store = MEMORY;"
                           "PRAGMA journal_size_limit = 2097152";
    disk_yield_reserve(file->folder);
    if (sqlite3_open_v2(file->path, &connection, flags, NULL) || sqlite3_busy_timeout(connection, BUSY_MILLISECONDS) ||
        sqlite3_create_function(connection, "microseconds", 0, SQLITE_UTF8, NULL, microseconds, NULL, NULL) ||
        sqlite3_exec(connection, settings, NULL, NULL, NULL)) {
        report(connection, err);
        sqlite3_close(connection);
        return NULL;
    }
    return connection;
}

static void sqlite_disconnect(void *connection)
{
    for (sqlite3_stmt *prepared; (prepared = sqlite3_next_stmt(connection, NULL));)
        sqlite3_finalize(prepared);
    sqlite3_close(connection);
}

static bool sqlite_begin(void *context, Sql *sql)
{
    const SqliteFile *file = context;
    const char *opening = sql->mode == SQL_READ          ? "BEGIN"
                          : sql->mode == SQL_NON_DURABLE ? "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"
                                                         : "PRAGMA synchronous = FULL; BEGIN IMMEDIATE";
    if (sql->mode == SQL_WRITE)
        disk_keep_reserve(file->folder);
    if (sql->mode != SQL_READ)
        disk_yield_reserve(file->folder);
    return sqlite3_exec(sql->connection, opening, NULL, NULL, NULL) == SQLITE_OK || report(sql->connection, sql->err);
}

// With one writer at a time, row locks have nothing to do.
static void translate(const char *statement, char out[LONGEST_STATEMENT])
{
    static const char *const phrases[][2] = {
        {"$", "?"},           {SQL_NOW, "microseconds()"}, {" FOR UPDATE", ""},
        {" SKIP LOCKED", ""}, {" FOR KEY SHARE", ""},      {" FOR NO KEY UPDATE", ""}};
    for (const char *end = out + LONGEST_STATEMENT - 1; *statement && out < end;) {
        size_t i = 0;
        while (i < COUNT_OF(phrases) &&
               (*statement != *phrases[i][0] || strncmp(statement, phrases[i][0], strlen(phrases[i][0])) != 0))
            i++;
        if (i == COUNT_OF(phrases)) {
            *out++ = *statement++;
        } else {
            out = stpncpy(out, phrases[i][1], MIN(strlen(phrases[i][1]), (size_t)(end - out)));
            statement += strlen(phrases[i][0]);
        }
    }
    *out = '\0';
}

// A connection keeps every statement that it has prepared; there are a few dozen.
static sqlite3_stmt *prepare(sqlite3 *connection, const char *statement)
{
    char text[LONGEST_STATEMENT];
    translate(statement, text);
    sqlite3_stmt *prepared = NULL;
    while ((prepared = sqlite3_next_stmt(connection, prepared)))
        if (strcmp(sqlite3_sql(prepared), text) == 0)
            return prepared;
    sqlite3_prepare_v3(connection, text, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL);
    return prepared;
}

static bool add_row(Sql *sql, sqlite3_stmt *prepared)
{
    const char *cells[SQL_MOST_COLUMNS];
    int count = sqlite3_column_count(prepared);
    for (int i = 0; i < count; i++) {
        cells[i] = (const char *)sqlite3_column_text(prepared, i);
        if (!cells[i] && sqlite3_errcode(sql->connection) == SQLITE_NOMEM)
            return report(sql->connection, sql->err);
    }
    return sql_add_row(sql, cells, count);
}

static bool sqlite_run(Sql *sql, const char *statement, const SqlValue *values, size_t count)
{
    sqlite3_stmt *prepared = prepare(sql->connection, statement);
    if (!prepared)
        return report(sql->connection, sql->err);
    int code = SQLITE_OK;
    for (int i = 0; i < (int)count && code == SQLITE_OK; i++)
        code = values[i].is_number ? sqlite3_bind_int64(prepared, i + 1, values[i].number)
                                   : sqlite3_bind_text(prepared, i + 1, values[i].text, -1, SQLITE_STATIC);
    bool ok = code == SQLITE_OK || report(sql->connection, sql->err);
    while (ok && (code = sqlite3_step(prepared)) != SQLITE_DONE)
        ok = code == SQLITE_ROW ? add_row(sql, prepared) : report(sql->connection, sql->err);
    sqlite3_reset(prepared);
    sqlite3_clear_bindings(prepared);
    return ok;
}

static void sqlite_close(void *context)
{
    SqliteFile *file = context;
    if (file->folder >= 0)
        close(file->folder);
    mem_free(file);
}

Database *database_open_sqlite(const char *folder, Error *err)
{
    static const SqlDriver driver = {true,       sqlite_connect, sqlite_disconnect, sqlite_begin,
                                     sqlite_run, NULL,           sqlite_close};
    SqliteFile *file = mem_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    snprintf(file->path, sizeof file->path, "%s/" SQLITE_FILE_NAME, folder);
    file->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file->folder >= 0 && flock(file->folder, LOCK_EX | LOCK_NB) == 0)
        return database_create(&driver, file, err);
    if (errno == EWOULDBLOCK)
        error_set(err, ERROR_CONFLICT, "the data folder %s is in use by another isoforged; give each its own --data",
                  folder);
    else
        error_from_errno(err, "cannot lock the data folder %s", folder);
    sqlite_close(file);
    return NULL;
}
