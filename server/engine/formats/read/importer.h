// Running isoforge-import. Reentrant.
#pragma once

#include "base/buffer.h"
#include "formats/read/slice.h"

// Appends what the program makes of the file (see import/protocol.h). Heeds the current task.
MUST_USE bool importer_run(const char *extension, Slice file, Buffer *output, Error *err);
