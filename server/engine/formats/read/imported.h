// Models that Assimp reads, in the sandboxed child. Reentrant.
#pragma once

#include "formats/read/reader.h"

// Makes one asset of what the child wrote of the input. The caller frees it, after a failure too.
MUST_USE bool imported_take_output(const ReaderInput *input, Slice output, Asset *out, Error *err);
