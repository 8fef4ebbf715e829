#include "stream/crew.h"

#include <math.h>
#include <semaphore.h>

#include "base/clock.h"
#include "tests/unit/support/check.h"

typedef struct Chore {
    Routine routine;
    sem_t started, *gate;
    double pause; // Between turns.
    int turns, ends;
} Chore;

static double run_chore(void *context)
{
    Chore *chore = context;
    chore->turns++;
    sem_post(&chore->started);
    if (chore->gate)
        sem_wait(chore->gate);
    return clock_now() + chore->pause;
}

static void end_chore(void *context)
{
    ((Chore *)context)->ends++;
}

static void start_chore(Crew *crew, Chore *chore, sem_t *gate, double pause)
{
    *chore = (Chore){.routine = {.run = run_chore, .end = end_chore, .context = chore}, .gate = gate, .pause = pause};
    sem_init(&chore->started, 0, 0);
    crew_wake(crew, &chore->routine);
    sem_wait(&chore->started);
}

TEST(stuck_routines_hold_up_no_other_and_lose_no_wake)
{
    Crew *crew;
    assert_succeeds(crew = crew_start(&err));
    sem_t gate;
    sem_init(&gate, 0, 0);
    Chore stuck[8], timed;
    for (size_t i = 0; i < COUNT_OF(stuck); i++)
        start_chore(crew, &stuck[i], &gate, INFINITY);

    double start = clock_now();
    start_chore(crew, &timed, NULL, 0.005);
    for (int turn = 0; turn < 3; turn++)
        sem_wait(&timed.started);
    assert_true(clock_now() - start >= 0.015);

    crew_wake(crew, &stuck[0].routine);
    crew_wake(crew, &stuck[0].routine);
    for (size_t i = 1; i < COUNT_OF(stuck); i++)
        crew_end(crew, &stuck[i].routine);
    for (size_t i = 0; i <= COUNT_OF(stuck); i++)
        sem_post(&gate);
    sem_wait(&stuck[0].started);
    crew_end(crew, &stuck[0].routine);
    crew_end(crew, &timed.routine);
    crew_stop(crew);

    for (size_t i = 0; i < COUNT_OF(stuck); i++) {
        assert_int_equal(stuck[i].turns, i == 0 ? 2 : 1);
        assert_int_equal(stuck[i].ends, 1);
    }
    assert_int_equal(timed.ends, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(stuck_routines_hold_up_no_other_and_lose_no_wake)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
