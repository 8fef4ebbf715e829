// Admission of work by its estimated memory, across all jobs, runs and streams. Thread-safe.
#pragma once

#include "base/error.h"

// Unlimited until set.
void budget_set_total(size_t bytes);
size_t budget_total(void);
size_t budget_reserved(void);

// Refuses, with ERROR_TOO_LARGE, work that would not fit even alone.
MUST_USE bool budget_check(size_t bytes, Error *err);

// Waits up to `seconds` for other work to make room, then fails with ERROR_BUSY. Heeds the current task.
MUST_USE bool budget_reserve(size_t bytes, double seconds, Error *err);
void budget_release(size_t bytes);
