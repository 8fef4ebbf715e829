// Work on a store that nobody waits for. Any number of daemons may do it on one store.
//   - Once, after the start: reads again the assets that another version of the readers described.
//   - From time to time: deletes the jobs that ended long ago and the assets that have long gone unused.
#pragma once

#include "store/store.h"

typedef struct Upkeep Upkeep;

// `keep_seconds` is the store's own option.
MUST_USE Upkeep *upkeep_start(Store *store, double keep_seconds, Error *err);

// Accepts NULL.
void upkeep_stop(Upkeep *upkeep);
