// The records of a zip file whose entries are not compressed. Reentrant.
//
// Each entry's size and CRC come before its bytes, with no data descriptor, as readers that stream need them there.
#pragma once

#include <time.h>

#include "base/buffer.h"

// Starts as {.modified = …}. Free `directory` afterwards.
typedef struct ZipWriter {
    time_t modified; // Of every entry.
    uint64_t size;   // Of the file so far.
    uint64_t entry_count;
    Buffer directory;
} ZipWriter;

// Appends an entry's header to `out`. The caller follows it with the entry's `size` bytes. `name` is written as it is.
MUST_USE bool zip_add_entry(ZipWriter *zip, const char *name, uint64_t size, uint32_t crc, Buffer *out, Error *err);

// Appends the central directory and the end records.
MUST_USE bool zip_finish(ZipWriter *zip, Buffer *out, Error *err);
