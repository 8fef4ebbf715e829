// Stored bytes and their rows, kept in step across crashes. Thread-safe.
//
// A blob's row is written before its bytes and removed after them, and nothing reads it until it has an owner. So a
// file is seen whole or not at all, and whatever a crash leaves behind is found and swept up.
#pragma once

#include "store/spool.h"
#include "store/sql.h"

typedef struct Blob {
    char key[64]; // Empty until blob_put() has chosen one.
} Blob;

// Stores a spool durably, with no owner yet. *blob starts as {0}; the call can be repeated after a failure.
// `suffix` ends the key, for people who look at the files.
MUST_USE bool blob_put(Store *store, const Spool *spool, const char *suffix, Blob *blob, Error *err);

// Gives the blob to a job or an asset.
void blob_keep(Sql *sql, const Blob *blob, const char *owner);

// Removes the blob, unless it has an owner or was never put.
void blob_discard(Store *store, const Blob *blob);

// Lets the next blobs_sweep() remove all that `owner` has.
void blobs_release(Sql *sql, const char *owner);

// Removes what has been released or abandoned. What cannot be removed now is left for the next call.
void blobs_sweep(Store *store);

// Only for when no blob can be on its way in.
void blobs_sweep_all_unowned(Store *store);

typedef struct Extent {
    Blob blob;
    uint64_t offset, size;
} Extent;

// Reads the three columns from `first_column` on.
Extent extent_from_row(const SqlRow *row, int first_column);

// A descriptor that has the extent's bytes from *offset on; else -1. It outlives the blob.
MUST_USE int blob_open(Store *store, const Extent *extent, uint64_t *offset, Error *err);
