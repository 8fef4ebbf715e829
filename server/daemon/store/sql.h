// Transactions on SQLite or PostgreSQL. A Database is thread-safe; a transaction belongs to one thread.
//
// Statements are written once, in PostgreSQL's dialect, over BIGINT and TEXT columns. The first failure in a
// transaction sticks: later statements do nothing and give no rows, and sql_end() rolls back and reports it.
#pragma once

#include <stdlib.h>

#include "base/error.h"

// Microseconds since 1970 on the database's clock, which every daemon shares.
#define SQL_NOW "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000 AS BIGINT)"
#define SQL_SECOND 1000000

#define SQLITE_FILE_NAME "isoforge.db"

typedef struct Database Database;

MUST_USE Database *database_open_sqlite(const char *folder, Error *err);
MUST_USE Database *database_open_postgres(const char *url, Error *err);

// Accepts NULL.
void database_close(Database *database);

typedef enum SqlMode {
    SQL_READ,        // Sees one moment of the database.
    SQL_WRITE,       // Is on disk once it has ended.
    SQL_NON_DURABLE, // Survives the process, but a power cut may undo it. Saves SQLite a flush.
    SQL_EXCLUSIVE,   // As SQL_WRITE, and one at a time.
    SQL_MODES
} SqlMode;

// Numbers come as text too, for sql_number(). A null is NULL.
typedef struct SqlRow {
    struct SqlRow *next;
    struct SqlRow *older; // Links all of a transaction's rows, to free them.
    const char *cell[];
} SqlRow;

typedef struct Sql {
    bool ok;
    Error *err;
    SqlMode mode;

    // The rest is private.
    Database *database;
    void *connection;
    SqlRow *newest_row, **next_row;
    char notification[96];
} Sql;

// Must be matched by sql_end(), even if it has failed. A thread has one open at a time, for each database.
Sql sql_begin(Database *database, SqlMode mode, Error *err);

// Commits unless something failed. ERROR_UNAVAILABLE leaves it unknown whether the commit took place.
MUST_USE bool sql_end(Sql *sql);

typedef struct SqlValue {
    bool is_number;
    int64_t number;
    const char *text;
} SqlValue;

// clang-format off
#define SQL_INT(value) {.is_number = true, .number = (int64_t)(value)}
#define SQL_TEXT(value) {.text = (value)}

// Runs a statement with these values for $1, $2 and so on. Returns its first row, which lasts until sql_end().
#define sql_run(sql, statement, ...) sql_run_values(sql, statement, (const SqlValue[]){{0}, __VA_ARGS__} + 1, \
                                                    sizeof(const SqlValue[]){{0}, __VA_ARGS__} / sizeof(SqlValue) - 1)
// clang-format on
enum { SQL_MOST_VALUES = 32 };
const SqlRow *sql_run_values(Sql *sql, const char *statement, const SqlValue *values, size_t count);

// Fails the transaction, unless it has failed already.
#define sql_fail(sql, kind, ...) ((sql)->ok = (sql)->ok && error_set((sql)->err, kind, __VA_ARGS__))

// 0 for a null, and for no row.
static inline int64_t sql_number(const SqlRow *row, int column)
{
    return row && row->cell[column] ? strtoll(row->cell[column], NULL, 10) : 0;
}

// Sends every daemon's listeners one short text, if the transaction commits.
void sql_notify(Sql *sql, const char *notification);

// `notify` is called on any thread, and must be quick. `notification` is NULL when some may have been missed.
typedef struct SqlListener {
    void (*notify)(void *context, const char *notification);
    void *context;
    struct SqlListener *next;
} SqlListener;

void database_listen(Database *database, SqlListener *listener);

// Calls this daemon's listeners alone.
void database_notify_listeners(Database *database, const char *notification);

// No call is under way or made once this returns.
void database_unlisten(Database *database, SqlListener *listener);

// How often the database could not be reached.
uint64_t database_outages(Database *database);
