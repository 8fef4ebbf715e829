// Between the engine and `isoforge-import DECODER MEMORY_BYTES SECONDS`, which has the file as standard input. Its
// standard output is a pipe, for whatever that decoder makes of the file.
#pragma once

#include "base/macros.h"

typedef enum ImportStatus {
    IMPORT_DONE = 0,
    IMPORT_UNREADABLE = 65,
    IMPORT_NO_SANDBOX = 69, // The file has not been looked at.
    IMPORT_NO_MEMORY = 71,
} ImportStatus;

// Written to a second pipe after the last of the output, unless the program crashed. The exit status would not do, as a
// library's host may ignore SIGCHLD or reap all children itself.
typedef struct ImportVerdict {
    uint32_t status;
    char reason[400];
} ImportVerdict;

enum { IMPORT_VERDICT_FILENO = 3 };
