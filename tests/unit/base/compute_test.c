#include "base/compute.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/context.h"
#include "tests/unit/support/check.h"

enum { STEPS = 500 };

static bool count_step(void *context, Step step)
{
    ((atomic_int *)context)[step.index]++;
    return step.worker < compute_threads() || error_set(step.err, ERROR_INTERNAL, "worker %d", step.worker);
}

static bool count_nested(void *context, Step step)
{
    return compute_workers() == 1 && parallel_for(STEPS, count_step, context, step.err);
}

TEST(each_step_runs_once_at_any_thread_count_nested_too)
{
    for (int threads = 1; threads < 8; threads += 3) {
        compute_set_threads(threads);
        atomic_int counts[STEPS] = {0};
        assert_succeeds(parallel_for(STEPS, count_step, counts, &err) && parallel_for(9, count_nested, counts, &err));
        for (int i = 0; i < STEPS; i++)
            assert_int_equal(counts[i], 10);
    }
}

static bool fail_at_ten(void *context, Step step)
{
    (void)context;
    return step.index != 10 || error_set(step.err, ERROR_INVALID, "step ten");
}

static bool cancel_at_ten(void *task, Step step)
{
    if (step.index == 10)
        ((Task *)task)->canceled = true;
    return true;
}

// Each loop would never end by itself.
TEST(a_failure_a_cancel_and_a_deadline_each_end_the_loop)
{
    compute_set_threads(2);
    assert_fails_with(parallel_for(SIZE_MAX / 2, fail_at_ten, NULL, &err), ERROR_INVALID, "step ten");
    Task task = {0};
    task_switch(&task);
    assert_fails_with(parallel_for(SIZE_MAX / 2, cancel_at_ten, &task, &err), ERROR_CANCELED, "canceled");
    Task late = {.deadline = clock_now()};
    task_switch(&late);
    assert_fails_with(parallel_for(SIZE_MAX / 2, cancel_at_ten, &task, &err), ERROR_TIMEOUT, "time limit");
    task_switch(NULL);
}

typedef struct Rival {
    Task task;
    atomic_int steps, shared_steps; // The latter ran while another team computed.
    pthread_t thread;
} Rival;

static _Atomic(Rival *) computing;

static bool rival_step(void *context, Step step)
{
    (void)step;
    Rival *rival = context;
    computing = rival;
    usleep(200);
    rival->steps++;
    rival->shared_steps += computing != rival;
    return true;
}

static void *rival_run(void *context)
{
    Rival *rival = context;
    Error err;
    task_switch(&rival->task);
    return !parallel_for(SIZE_MAX / 2, rival_step, rival, &err) && err.kind == ERROR_CANCELED ? rival : NULL;
}

static void assert_all_advance(Rival rivals[4])
{
    compute_set_threads(2);
    for (Rival *rival = rivals; rival < rivals + 4; rival++)
        pthread_create(&rival->thread, NULL, rival_run, rival);
    double give_up = clock_now() + 60;
    for (Rival *rival = rivals; rival < rivals + 4; rival++) {
        while (rival->steps < 100 && clock_now() < give_up)
            usleep(1000);
    }
    for (Rival *rival = rivals; rival < rivals + 4; rival++) {
        assert_true(rival->steps >= 100);
        rival->task.canceled = true;
        void *canceled;
        pthread_join(rival->thread, &canceled);
        assert_non_null(canceled);
    }
}

TEST(tasks_of_one_class_take_turns)
{
    for (int live = 0; live < 2; live++) {
        Rival rivals[4];
        for (int i = 0; i < 4; i++)
            rivals[i] = (Rival){.task.live = live};
        assert_all_advance(rivals);
        // Teams overlap only where the system stalls a step for so long that it loses the cores.
        for (int i = 0; i < 4; i++)
            assert_true(rivals[i].shared_steps < rivals[i].steps / 2);
    }
}

TEST(endless_live_tasks_do_not_starve_batch_ones)
{
    assert_all_advance((Rival[4]){{.task.live = true}, {.task.live = true}});
}

typedef struct LongStep {
    Task task;
    atomic_bool started;
} LongStep;

static bool step_until_canceled(void *context, Step step)
{
    ((LongStep *)context)->started = true;
    while (task_continue(step.err))
        usleep(200);
    return false;
}

static void *run_long_step(void *context)
{
    task_switch(&((LongStep *)context)->task);
    Error err;
    return !parallel_for(2, step_until_canceled, context, &err) && err.kind == ERROR_CANCELED ? context : NULL;
}

// Were the other loop to wait for the step, the step would end at its deadline, with another error.
TEST(a_step_that_runs_on_holds_up_no_other_loop)
{
    compute_set_threads(2);
    for (int live = 0; live < 2; live++) {
        LongStep slow = {.task = {.live = live, .deadline = clock_now() + 60}};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, run_long_step, &slow), 0);
        while (!slow.started)
            usleep(1000);
        atomic_int counts[STEPS] = {0};
        assert_succeeds(parallel_for(STEPS, count_step, counts, &err));
        slow.task.canceled = true;
        void *canceled;
        pthread_join(thread, &canceled);
        assert_non_null(canceled);
    }
}

static bool check_context(void *context, Step step)
{
    return context_current() == context || error_set(step.err, ERROR_INTERNAL, "a step ran in another context");
}

TEST(each_context_has_its_own_team)
{
    compute_set_threads(2);
    Context other = CONTEXT_INITIALIZER, *usual = context_switch(&other);
    compute_set_threads(3);
    assert_succeeds(parallel_for(STEPS, check_context, &other, &err));
    context_switch(usual);
    assert_int_equal(compute_threads(), 2);
    assert_succeeds(parallel_for(STEPS, check_context, usual, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_runs_once_at_any_thread_count_nested_too),
        cmocka_unit_test(a_failure_a_cancel_and_a_deadline_each_end_the_loop),
        cmocka_unit_test(tasks_of_one_class_take_turns),
        cmocka_unit_test(endless_live_tasks_do_not_starve_batch_ones),
        cmocka_unit_test(a_step_that_runs_on_holds_up_no_other_loop),
        cmocka_unit_test(each_context_has_its_own_team),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
