// The files that a model or a header names, found without reading it. Reentrant.
#pragma once

#include "formats/bundle.h"
#include "formats/read/slice.h"

// Appends paths as the file has them, each with a NUL after it, and at most BUNDLE_MOST_FILES. Where its syntax leaves
// doubt, all readings are given, so some may name no file.
MUST_USE bool references_list(NamedFile file, Buffer *paths, Error *err);

// Likewise for the value of NRRD's `data file` or MetaImage's `ElementDataFile`: a path, "LIST" for those on the lines
// of `rest`, or a printf pattern with its first number, last number and step.
MUST_USE bool references_of_data_field(Slice value, Slice rest, Buffer *paths, Error *err);

#define FOR_EACH_PATH(path, paths)                                                                                     \
    for (const char *path = (char *)(paths).data; path && path < (char *)(paths).data + (paths).size;                  \
         path += strlen(path) + 1)
