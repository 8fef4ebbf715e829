// The files that a model or a header refers to. Reentrant.
#pragma once

#include "formats/read/reader.h"

// The bytes, as they were sent, of the file that the input calls `path` (see bundle_find()). No file is ever opened.
// If it is missing, the error names it and says how to send it.
MUST_USE bool reader_side_file(const ReaderInput *input, const char *path, Slice *out, Error *err);
