// Unpacking gzip and zip files into memory, through the sandboxed child. Reentrant.
#pragma once

#include "formats/bundle.h"

// Both count what they unpack in *total, which may not pass LIMIT_DECOMPRESSED_BYTES. The caller frees *out, after a
// failure too.
MUST_USE bool unpack_gzip(Bytes file, size_t *total, Buffer *out, Error *err);

// Gives the files in natural order, with plain relative names that differ.
MUST_USE bool unpack_zip(Bytes file, size_t *total, Bundle *out, Error *err);
void unpacked_free(Bundle *bundle);

bool bytes_are_gzip(Bytes file);
