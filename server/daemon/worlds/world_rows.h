// Worlds and their changes in the database. Reentrant; a failure fails the transaction.
#pragma once

#include "base/buffer.h"
#include "store/sql.h"

// The member of a scene's `ground` that has its world's id.
#define GROUND_WORLD_ID "id"

// The world's id and revision, or NULL and ERROR_NOT_FOUND. A writing transaction keeps it from being deleted.
const SqlRow *world_row_find(Sql *sql, const char *name);

// A change as the text that is stored, into an empty buffer that the caller frees, even on failure.
MUST_USE bool change_encode(Bytes change, Buffer *text, Error *err);

// Decodes the change at *text in place of what the buffer held, and moves *text on to the next one of its pack.
MUST_USE bool change_decode(const char **text, Buffer *change, Error *err);

typedef struct NewChange {
    int64_t revision;
    const char *author; // A ticket's id, or "" for the daemon's token.
    const char *key;    // Or NULL.
    const char *text;
    int64_t undoes; // Or 0.
} NewChange;

void change_rows_insert(Sql *sql, const char *world_id, const NewChange *change);

enum { CHANGE_REVISION, CHANGE_TEXT, CHANGE_CREATED, CHANGE_AUTHOR, CHANGE_UNDOES, CHANGE_UNDONE_BY };

// The next few changes, with the columns above.
const SqlRow *change_rows_after(Sql *sql, const char *world_id, int64_t revision);

// As many of the next changes as can be had at once: each row has a revision, and the text of the changes from there
// on. There may be a gap after the first row.
const SqlRow *change_rows_packed_after(Sql *sql, const char *world_id, int64_t revision);

// Deletes what is left of deleted worlds, in short transactions, so that other worlds can be edited meanwhile.
MUST_USE bool change_rows_purge(Database *database, Error *err);
