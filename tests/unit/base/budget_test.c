#include <pthread.h>

#include "base/budget.h"
#include "base/compute.h"
#include "tests/unit/support/check.h"

TEST(work_that_can_never_fit_is_refused_without_waiting)
{
    budget_set_total(100 * MIB);
    assert_fails_with(budget_reserve(101 * MIB, 1e6, &err), ERROR_TOO_LARGE, "100 MiB");
    assert_fails_with(budget_reserve(SIZE_MAX, 1e6, &err), ERROR_TOO_LARGE, "memory limit");
    assert_int_equal(budget_reserved(), 0);
}

TEST(a_waiter_gives_up_at_its_deadline_or_when_canceled)
{
    budget_set_total(100 * MIB);
    assert_succeeds(budget_reserve(60 * MIB, 0, &err));
    assert_fails_with(budget_reserve(60 * MIB, 0.01, &err), ERROR_BUSY, "holds 60 MiB");
    task_switch(&(Task){.canceled = true});
    assert_fails_with(budget_reserve(60 * MIB, 1e6, &err), ERROR_CANCELED, "canceled");
    task_switch(NULL);
    budget_release(60 * MIB);
    assert_int_equal(budget_reserved(), 0);
}

TEST(running_out_of_memory_is_final_only_for_work_that_is_alone)
{
    budget_set_total(100 * MIB);
    Reservation mine = {0}, other = {0};
    assert_succeeds(reservation_add(&mine, (Reservation){MIB, MIB}, 0, &err) &&
                    reservation_add(&other, (Reservation){.own = MIB}, 0, &err));
    assert_fails_with(error_set(&err, ERROR_NO_MEMORY, "none") || reservation_explain(&mine, &err), ERROR_NO_MEMORY,
                      "none");
    reservation_shrink(&other, (Reservation){0});
    assert_fails_with(error_set(&err, ERROR_NO_MEMORY, "none") || reservation_explain(&mine, &err), ERROR_TOO_LARGE,
                      "100 MiB");
    reservation_shrink(&mine, (Reservation){0});
    assert_int_equal(budget_reserved(), 0);
}

static atomic_int holders, overfull, admitted;

static void *take_turns(void *context)
{
    Error err;
    for (int i = 0; i < 200 && budget_reserve(40 * MIB, 1e6, &err); i++) {
        overfull += ++holders > 2;
        admitted++;
        sched_yield();
        holders--;
        budget_release(40 * MIB);
    }
    return context;
}

TEST(threads_never_hold_more_than_the_total)
{
    budget_set_total(100 * MIB);
    pthread_t threads[5];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_turns, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(admitted, 1000);
    assert_int_equal(overfull, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_that_can_never_fit_is_refused_without_waiting),
        cmocka_unit_test(a_waiter_gives_up_at_its_deadline_or_when_canceled),
        cmocka_unit_test(running_out_of_memory_is_final_only_for_work_that_is_alone),
        cmocka_unit_test(threads_never_hold_more_than_the_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
