// Admission of work by its estimated memory, across all that runs in the current context. Thread-safe.
//
// What work shares through a cache is counted once, at its true size, for as long as anyone holds it.
#pragma once

#include "base/context.h"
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

// A share of the budget, part of which is for values that the work is yet to get from caches.
typedef struct Reservation {
    size_t own, cached;
} Reservation;

// As budget_reserve(), and adds `more` to *reservation, which starts as {0}.
MUST_USE bool reservation_add(Reservation *reservation, Reservation more, double seconds, Error *err);

// Adds memory that running work turns out to need. ERROR_TOO_LARGE if the sum would not fit even alone.
MUST_USE bool reservation_grow(Reservation *reservation, size_t bytes, Error *err);

// Gives back all that is beyond `most`.
void reservation_shrink(Reservation *reservation, Reservation most);

// For work that has failed: running out of memory with the budget to itself becomes ERROR_TOO_LARGE, as no retry can
// help. Returns false.
bool reservation_explain(const Reservation *reservation, Error *err);

// For caches: a value has found its first holder, or lost its last.
void budget_hold(Budget *budget, size_t bytes);
void budget_let_go(Budget *budget, size_t bytes);
