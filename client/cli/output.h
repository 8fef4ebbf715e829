// Where results go: the name given to -o, which may hold a frame number as %d or %04d.
#pragma once

#include <limits.h>

#include "client/http.h"

typedef struct OutputTarget {
    const char *name;   // As given; "-" is standard output.
    const char *format; // Its name in the daemon's catalog.
    bool animated;      // Its one file is to hold the whole animation.
    bool folder;        // The name is a folder's, in which the files keep their own names.
    bool numbered;      // The name has a place for the frame number.
} OutputTarget;

typedef struct OutputPath {
    char text[PATH_MAX];
} OutputPath;

// NULL if the name has none.
const char *output_extension(const char *name);

bool output_is_numbered(const char *name);

// The name of one frame's file. If there are `several` and the name has no place for a number, one is added.
OutputPath output_path(const char *name, int frame, bool several);

// The path of a file in a folder. Whatever `name` holds, it leads nowhere else.
OutputPath output_path_within(const char *folder, const char *name);

// The same in the folder that holds `path`.
OutputPath output_path_beside(const char *path, const char *name);

// Standard output, a pipe or a device, beside which no other file can go.
bool output_is_stream(const char *path);

// Makes the missing folders, and fails if the file could not be written, before any work is spent on it.
MUST_USE bool output_prepare(const char *path, Error *err);

// Saves the reply to `call`. The file appears whole or not at all, and until then an older one stays as it was.
MUST_USE bool output_save(Http *http, HttpCall call, const char *path, Error *err);
