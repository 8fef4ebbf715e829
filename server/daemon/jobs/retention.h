// Deletes, from time to time, the jobs that ended long ago and the assets that have long gone unused.
#pragma once

#include "store/store.h"

typedef struct Retention Retention;

// `keep_seconds` is the store's own option, and above 0. Any number of daemons may do this on one store.
MUST_USE Retention *retention_start(Store *store, double keep_seconds, Error *err);

// Accepts NULL.
void retention_stop(Retention *retention);
