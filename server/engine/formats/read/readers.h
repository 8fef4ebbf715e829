// The table of readers, and reading one plain file with it. Reentrant.
#pragma once

#include "formats/read/reader.h"

// All is zero for a file that nothing is known of.
typedef struct ReaderChoice {
    const Reader *reader;
    bool is_sure;       // The content or the extension names the format, which it does not merely resemble.
    const char *advice; // For a format that is known, but not read.
} ReaderChoice;

ReaderChoice readers_choose(const char *name, Slice file);

// The caller frees *out, after a failure too.
MUST_USE bool readers_read(ReaderInput input, Asset *out, Error *err);

// Without its dot.
Slice name_extension(const char *name);

void name_without_gz(const char *name, char out[BUNDLE_NAME_BYTES]);
