// Local files and folders. All reentrant.
#pragma once

#include "base/buffer.h"

// Makes the folder, and any above it, if need be. Returns its descriptor, or -1.
MUST_USE int disk_open_folder(const char *path, unsigned mode, Error *err);

// Refuses, with ERROR_NO_SPACE, `bytes` more on the descriptor's disk unless they leave the database room to work.
MUST_USE bool disk_has_room(int descriptor, uint64_t bytes, Error *err);

// The reserve is a file of no use, made while there is room and given up when something else has filled the disk:
// even deleting a job has to write to the database.
void disk_keep_reserve(int folder);
void disk_yield_reserve(int folder);

// Maps part of a file for reading, from the start of a page. disk_unmap() accepts {0}.
MUST_USE bool disk_map(int descriptor, uint64_t offset, uint64_t size, Bytes *out, Error *err);
void disk_unmap(Bytes bytes);

// Writes the start of one file at the current place in another.
MUST_USE bool disk_copy(int from, uint64_t size, int to, Error *err);
