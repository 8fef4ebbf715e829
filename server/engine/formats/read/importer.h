// Running one of isoforge-import's decoders (see import/decoder.h). Trust nothing that comes back: check every count
// and index in it, as in a file. All reentrant, and heed the current task.
//
// The output comes through a pipe, straight to where the caller wants it, while the child decodes what follows. So it
// is never held twice, and the child cannot change what has been checked.
#pragma once

#include "base/buffer.h"
#include "formats/read/slice.h"

// Appends the whole output, whose limit is 512 MiB and 64 times the file's size.
MUST_USE bool importer_run(const char *decoder, Slice file, Buffer *output, Error *err);

// For output that is large, or of known size.
typedef struct Import Import;

// The decoder gets the pieces end to end. They are copied. NULL on failure.
MUST_USE Import *importer_open(const char *decoder, const Slice *pieces, size_t piece_count, Error *err);

// Reads exactly `size` bytes, or drops them if `to` is NULL.
MUST_USE bool importer_read(Import *import, void *to, size_t size, Error *err);

// Reads `size` bytes, or fewer if the decoder has finished without fault.
MUST_USE bool importer_read_some(Import *import, void *to, size_t size, size_t *count, Error *err);

// Fails if there is more output, or if the decoder found a fault at the end, such as a wrong checksum.
MUST_USE bool importer_finish(Import *import, Error *err);

// Ends the child, wherever it has got to. Accepts NULL.
void importer_close(Import *import);

// Decompresses "gzip", "zlib" or "bzip2" data that must hold `skipped` bytes, then the `size` that go to `to`, and no
// more.
MUST_USE bool importer_decompress(const char *codec, Slice data, size_t skipped, void *to, size_t size, Error *err);
