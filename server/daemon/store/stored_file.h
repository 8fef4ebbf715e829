// Reads a result, which may lie in several blobs, without ever holding all of it. One thread at a time may use each.
//
// No byte is given out before its block has matched its checksum. Damage is ERROR_INTERNAL, with advice for the user.
#pragma once

#include "store/blobs.h"

typedef struct StoredExtent StoredExtent;

// Starts as {.blobs = …}, and needs stored_close(). Nothing is opened or fetched before it is needed.
typedef struct StoredFile {
    const Blobs *blobs;
    StoredExtent *extents;
    size_t extent_count;
    uint64_t at, left; // What is still to be read. The caller may narrow it before the first read.

    // The next `ready` bytes are verified, and lie at `offset` in `descriptor`, which is open unless there are none.
    uint64_t ready, offset;
    int descriptor;
} StoredFile;

// `checksums` is NULL for an extent that was stored without.
MUST_USE bool stored_add_extent(StoredFile *file, Extent extent, const char *checksums, Error *err);

// The CRC-32 of the whole file, before the first read. Only a file that lacks checksums is read for it.
MUST_USE bool stored_crc(const StoredFile *file, uint32_t *out, Error *err);

// Has some bytes ready, if any are left. Heeds the current task.
MUST_USE bool stored_fill(StoredFile *file, Error *err);

// Appends `most` bytes, or all that are left.
MUST_USE bool stored_read(StoredFile *file, size_t most, Buffer *out, Error *err);

// Leaves it as {0}, which it also accepts.
void stored_close(StoredFile *file);
