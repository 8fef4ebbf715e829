// The tables, which are the same on both databases.
#pragma once

#include "store/sql.h"

enum { STORE_FORMAT = 1 };

// The queue has gained something; an asset was deleted. All other news is the id of a job that has ended.
#define NEWS_OF_WORK "work"
#define NEWS_OF_ASSETS "assets"

// The tables that hold users' data.
typedef struct Table {
    const char *name;
    const char *columns;
} Table;

// Ends with {0}.
extern const Table schema_tables[];

typedef struct StoreIdentity {
    char id[25];
    bool marked; // The files have been given their marker.
} StoreIdentity;

// Makes the tables if the database has none. Refuses a newer format, and changes nothing then.
MUST_USE bool schema_settle(Database *database, StoreIdentity *out, Error *err);
