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

enum { BUNDLE_NAME_BYTES = 1024 };

// The name of the file that the file `from` calls `path`, which may use '\\', '.' and '..'; a leading '/' stands for
// the bundle's root. False if that is outside the bundle, or too long.
MUST_USE bool bundle_resolve(const char *from, const char *path, char name[BUNDLE_NAME_BYTES]);

// The file that `from` calls `path`, or NULL. Files move between machines, so failing that it is the one whose name
// differs only in case, and then the only one with the same last part.
const NamedFile *bundle_find(Bundle bundle, const char *from, const char *path);

// What follows the last '/' or '\\'.
const char *path_last_part(const char *path);
