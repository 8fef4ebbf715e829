// Stored bytes and their rows, kept in step across crashes. Thread-safe.
//
// A blob's row is written before its bytes and removed after them, and nothing reads it until it has an owner. So a
// file is seen whole or not at all, and whatever a crash leaves behind is found and swept up.
#pragma once

#include "store/monitor.h"

// What blobs are kept in. It owns none of it.
typedef struct Blobs {
    Database *database;
    Files *files;
    Monitor *monitor;
    int folder;          // This daemon's own, for spools.
    uint64_t most_bytes; // 0 for no limit.
} Blobs;

typedef struct Blob {
    char key[64]; // Empty until blob_put() has chosen one.
} Blob;

// Stores a spool durably, with no owner yet. *blob starts as {0}; the call can be repeated after a failure.
// `suffix` ends the key, for people who look at the files.
MUST_USE bool blob_put(const Blobs *blobs, const Spool *spool, const char *suffix, Blob *blob, Error *err);

// The same for a copy that takes the place of a damaged blob, which the limit therefore does not hold back.
MUST_USE bool blob_put_replacement(const Blobs *blobs, const Spool *spool, const char *suffix, Blob *blob, Error *err);

// The size of all that is stored, or on its way in.
uint64_t blobs_stored_bytes(Sql *sql);

// Fails with ERROR_NO_SPACE if `bytes` more would pass the limit. In a writing transaction, no other can take the room
// meanwhile.
void blobs_check_limit(const Blobs *blobs, Sql *sql, uint64_t bytes);

// Gives the blob to a job or an asset.
void blob_keep(Sql *sql, const Blob *blob, const char *owner);

// Removes the blob, unless it has an owner or was never put.
void blob_discard(const Blobs *blobs, const Blob *blob);

// Lets the next blobs_sweep() remove all that `owner` has.
void blobs_release(Sql *sql, const char *owner);

// Removes what has been released or abandoned. What cannot be removed now is left for the next call.
void blobs_sweep(const Blobs *blobs);

// Only for when no blob can be on its way in.
void blobs_sweep_all_unowned(const Blobs *blobs);

typedef struct Extent {
    Blob blob;
    uint64_t offset, size;
} Extent;

// Reads the three columns from `first_column` on.
Extent extent_from_row(const SqlRow *row, int first_column);

// A descriptor that has the extent's bytes from *offset on; else -1. It outlives the blob. A blob that is missing or
// too short is ERROR_UNREADABLE.
MUST_USE int blob_open(const Blobs *blobs, const Extent *extent, uint64_t *offset, Error *err);

// Copies a whole blob's bytes, under the same key, but not its row.
MUST_USE bool blob_copy(const Blobs *source, const Blobs *target, const Extent *whole, Error *err);
