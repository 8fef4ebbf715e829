// Counts of requests, for /metrics. Thread-safe.
#pragma once

#include "api/exchange.h"

// Free it with mem_free().
MUST_USE Metrics *metrics_create(Error *err);

// `route` is NULL for a request that matched none.
void metrics_record(Metrics *metrics, const Route *route, unsigned status, double seconds);
