// A file on this machine with the side files that it names, and those that they name. Reentrant.
//
// A stranger's model must not make its reader send what it likes. So a side file is taken only if it is a regular file,
// not hidden, and with all links resolved lies in the model's own folder or below. Any other is left out, as is one
// that is missing: whether that matters is for the format's reader to say.
#pragma once

#include "formats/bundle.h"

// Which file it is, and as of which change.
typedef struct FileStamp {
    uint64_t device, inode, size;
    int64_t seconds, nanoseconds;
} FileStamp;

typedef struct Gathered {
    NamedFile *files; // Mapped. The model or header comes first.
    FileStamp *stamps;
    size_t count;
    Buffer zip;
} Gathered;

// The error does not repeat `path`. On failure *out is empty.
MUST_USE bool gather_open(const char *path, Gathered *out, Error *err);

// What to upload, valid until gather_close(): a lone file as it is, and else a zip that depends only on the files'
// names and contents.
MUST_USE bool gather_pack(Gathered *gathered, Bytes *out, Error *err);

void gather_close(Gathered *gathered);
