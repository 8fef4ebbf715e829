// Models that Assimp reads, in the sandboxed child. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/slice.h"

// Makes one model of what the child wrote. The caller frees it, after a failure too.
MUST_USE bool imported_take_output(Slice output, Model *out, Error *err);
