// The files of one upload: a lone file, or those of an archive. Reentrant.
#pragma once

#include "base/buffer.h"

typedef struct NamedFile {
    const char *name; // A relative path, with '/' between folders. It may be empty for a lone file.
    Bytes bytes;
} NamedFile;

typedef struct Bundle {
    const NamedFile *files;
    size_t count;
} Bundle;
