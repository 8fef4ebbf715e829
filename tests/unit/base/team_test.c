#include "base/team.h"

#include <pthread.h>

#include "base/compute.h"
#include "tests/unit/support/check.h"

enum { THREADS = 3, LOOPS = 2000, STEPS = 7 };

static bool count_step(void *counts, Step step)
{
    ((int *)counts)[step.index] += step.worker < THREADS;
    return true;
}

static void run_loops(void *counts)
{
    for (int i = 0; i < LOOPS; i++) {
        if (!parallel_for(STEPS, count_step, counts, &(Error){0}))
            return;
    }
}

TEST(a_standing_team_takes_each_step_once)
{
    int counts[STEPS] = {0};
    team_stand_by(THREADS, run_loops, counts);
    for (int i = 0; i < STEPS; i++)
        assert_int_equal(counts[i], LOOPS);
}

static bool meet(void *barrier, Step step)
{
    (void)step;
    pthread_barrier_wait(barrier);
    return true;
}

typedef struct Meetings {
    pthread_barrier_t barrier;
    int held;
} Meetings;

static void hold_meetings(void *context)
{
    Meetings *meetings = context;
    while (meetings->held < 50 && parallel_for(THREADS, meet, &meetings->barrier, &(Error){0}))
        meetings->held++;
}

TEST(every_thread_of_a_standing_team_comes_to_a_loop_that_lasts)
{
    Meetings meetings = {0};
    pthread_barrier_init(&meetings.barrier, NULL, THREADS);
    team_stand_by(THREADS, hold_meetings, &meetings);
    assert_int_equal(meetings.held, 50);
    pthread_barrier_destroy(&meetings.barrier);
}

int main(void)
{
    compute_set_threads(THREADS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_standing_team_takes_each_step_once),
        cmocka_unit_test(every_thread_of_a_standing_team_comes_to_a_loop_that_lasts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
