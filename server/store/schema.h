// The tables, which are the same on both databases.
#pragma once

#include "store/sql.h"

enum { STORE_FORMAT = 1, STORE_ID_LENGTH = 24 };

// Announced when the queue has gained something. All other news is the id of a job that has ended.
#define NEWS_OF_WORK "work"

// The tables that hold users' data.
typedef struct Table {
    const char *name;
    const char *columns;
} Table;

// Ends with {0}.
extern const Table schema_tables[];

// Gives the store's id, or "" for a database that has no store yet. Refuses a newer format.
void schema_identify(Sql *sql, char id[STORE_ID_LENGTH + 1]);

void schema_create(Sql *sql, const char *id);
