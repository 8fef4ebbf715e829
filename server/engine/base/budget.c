#include "base/budget.h"

#include "base/clock.h"
#include "base/compute.h"

static Budget *current_budget(void)
{
    return &context_current()->budget;
}

void budget_set_total(size_t bytes)
{
    current_budget()->total = MIN(bytes, BUDGET_UNLIMITED);
}

size_t budget_total(void)
{
    return current_budget()->total;
}

// What work expects to hold soon turns into what is held, so the two are not added.
size_t budget_reserved(void)
{
    Budget *budget = current_budget();
    size_t expected = budget->expected, held = budget->held;
    return budget->reserved + MAX(expected, held);
}

bool budget_check(size_t bytes, Error *err)
{
    return bytes <= budget_total() ||
           error_set(err, ERROR_TOO_LARGE,
                     "this needs about %zu MiB of memory, and the memory limit for work is %zu MiB", bytes / MIB + 1,
                     budget_total() / MIB);
}

static bool wait_for_release(Budget *budget, size_t bytes, double deadline, Error *err)
{
    if (clock_now() >= deadline)
        return error_set(err, ERROR_BUSY,
                         "this needs about %zu MiB, and other work holds %zu MiB of the %zu MiB memory limit",
                         bytes / MIB + 1, budget_reserved() / MIB, budget_total() / MIB);
    return task_wait(&budget->released, &budget->lock, deadline, err);
}

// There is no queue: small work that fits goes ahead of large work that waits.
bool reservation_add(Reservation *reservation, Reservation more, double seconds, Error *err)
{
    Budget *budget = current_budget();
    double deadline = clock_now() + seconds;
    size_t bytes = more.own + more.cached;
    bool ok = budget_check(bytes, err);
    pthread_mutex_lock(&budget->lock);
    while (ok && budget_reserved() + bytes > budget->total)
        ok = wait_for_release(budget, bytes, deadline, err);
    if (ok) {
        budget->reserved += more.own;
        budget->expected += more.cached;
        *reservation = (Reservation){reservation->own + more.own, reservation->cached + more.cached};
    }
    pthread_mutex_unlock(&budget->lock);
    return ok;
}

bool reservation_grow(Reservation *reservation, size_t bytes, Error *err)
{
    enum { PATIENCE_SECONDS = 10 }; // Two that waited for ever could do so for each other.
    return budget_check(reservation->own + reservation->cached + bytes, err) &&
           reservation_add(reservation, (Reservation){.own = bytes}, PATIENCE_SECONDS, err);
}

void reservation_shrink(Reservation *reservation, Reservation most)
{
    Budget *budget = current_budget();
    Reservation kept = {MIN(reservation->own, most.own), MIN(reservation->cached, most.cached)};
    pthread_mutex_lock(&budget->lock);
    assert(budget->reserved >= reservation->own && budget->expected >= reservation->cached);
    budget->reserved -= reservation->own - kept.own;
    budget->expected -= reservation->cached - kept.cached;
    pthread_cond_broadcast(&budget->released);
    pthread_mutex_unlock(&budget->lock);
    *reservation = kept;
}

bool reservation_explain(const Reservation *reservation, Error *err)
{
    const Budget *budget = current_budget();
    bool alone = budget->reserved == reservation->own && budget->expected == reservation->cached;
    if (err->kind == ERROR_NO_MEMORY && budget->total < BUDGET_UNLIMITED && alone)
        error_set(err, ERROR_TOO_LARGE, "this needs more than the memory limit for work, which is %zu MiB",
                  budget_total() / MIB);
    return false;
}

bool budget_reserve(size_t bytes, double seconds, Error *err)
{
    return reservation_add(&(Reservation){0}, (Reservation){.own = bytes}, seconds, err);
}

void budget_release(size_t bytes)
{
    reservation_shrink(&(Reservation){.own = bytes}, (Reservation){0});
}

void budget_hold(Budget *budget, size_t bytes)
{
    budget->held += bytes;
}

// Nobody is woken, as this happens for each chunk of a stream: waiters look again soon in any case.
void budget_let_go(Budget *budget, size_t bytes)
{
    budget->held -= bytes;
}
