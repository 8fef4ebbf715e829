// Whether a database's files can be used. Thread-safe.
//
// The files hold a marker that is named after their database, so that a daemon pointed at other files stops at once.
// After a failure of the files as a whole, the marker is read and written until that works again.
#pragma once

#include "store/files.h"
#include "store/schema.h"

typedef enum FilesHealth {
    FILES_UP,
    FILES_DOWN,    // They do not answer, which should pass by itself.
    FILES_REFUSED, // They do not accept this daemon's keys, though they may accept another's.
} FilesHealth;

typedef struct Monitor Monitor;

// Finds the marker, or puts it if the store is new. `folder` is for spools. All three must outlive the monitor.
MUST_USE Monitor *monitor_start(Database *database, Files *files, int folder, const StoreIdentity *identity,
                                Error *err);

// Accepts NULL.
void monitor_stop(Monitor *monitor);

// Takes note of a failed call to the files, and returns false. A failure of the files as a whole becomes
// ERROR_UNAVAILABLE. Once they are up again, this daemon's listeners get NOTIFY_WORK.
bool monitor_note_failure(Monitor *monitor, bool reading, Error *err);

FilesHealth monitor_health(const Monitor *monitor);

// How often the files as a whole have failed.
uint64_t monitor_outages(const Monitor *monitor);
