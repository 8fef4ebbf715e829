// Reads a stored file, which may lie in several blobs, without ever holding all of it. One thread at a time may use
// each.
#pragma once

#include "store/blobs.h"

// Starts as {.store = …}, and needs stored_close(). Nothing is opened or fetched before it is needed.
typedef struct StoredFile {
    Store *store;
    Extent *extents;
    size_t extent_count;
    uint64_t at, left; // What is still to be read. The caller may narrow it before the first read.

    // The next `ready` bytes lie at `offset` in `descriptor`, which is open unless there are none.
    uint64_t ready, offset;
    int descriptor;
} StoredFile;

MUST_USE bool stored_add_extent(StoredFile *file, Extent extent, Error *err);

// Has some bytes ready, if any are left.
MUST_USE bool stored_fill(StoredFile *file, Error *err);

// Appends `most` bytes, or all that are left.
MUST_USE bool stored_read(StoredFile *file, size_t most, Buffer *out, Error *err);

// Leaves it as {0}, which it also accepts.
void stored_close(StoredFile *file);
