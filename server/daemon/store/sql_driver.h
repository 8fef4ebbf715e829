// What sql.c needs of each database engine.
#pragma once

#include "store/sql.h"

typedef struct SqlDriver {
    bool one_writer;
    void *(*connect)(void *state, Error *err);
    void (*disconnect)(void *connection);
    bool (*begin)(void *state, Sql *sql);

    // Passes each row to sql_add_row(). ERROR_UNAVAILABLE has the connection dropped.
    bool (*run)(Sql *sql, const char *statement, const SqlValue *values, size_t count);

    // Sends $1 to other daemons, or NULL if there can be none.
    const char *notify_statement;
    void (*close)(void *state);
} SqlDriver;

enum { SQL_MOST_COLUMNS = SQL_MOST_VALUES };

// Takes over `state`, even on failure.
MUST_USE Database *database_create(const SqlDriver *driver, void *state, Error *err);

MUST_USE bool sql_add_row(Sql *sql, const char *const *cells, int count);
