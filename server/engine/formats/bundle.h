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

enum { BUNDLE_NAME_BYTES = 1024, BUNDLE_MOST_FILES = 32768 };

// The name of the file that the file `from` calls `path`, which may use '\', '.' and '..'; a leading '/' stands for
// the bundle's root. False if that is outside the bundle, or too long.
MUST_USE bool bundle_resolve(const char *from, const char *path, char name[BUNDLE_NAME_BYTES]);

// Models name files by the paths of another machine, and users flatten folders. So where `path` leads to nothing, the
// next to try is `path` without its first folder. NULL if it has none, or climbs out of the bundle.
const char *bundle_next_guess(const char *from, const char *path);

// The file that `from` calls `path`, in that or another case, or NULL.
const NamedFile *bundle_find(Bundle bundle, const char *from, const char *path);

// What follows the last '/' or '\'.
const char *path_last_part(const char *path);

// On Unix or on Windows.
bool path_is_absolute(const char *path);

// Whether it has a part that starts with a dot, or lies in the folder __MACOSX that Finder adds to a zip.
bool path_is_hidden(const char *path);

bool bytes_are_zip(Bytes file);
