#include "base/pool.h"

#include <math.h>
#include <semaphore.h>

#include "base/clock.h"
#include "tests/unit/support/check.h"

typedef struct Chore {
    WorkItem item;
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

static void start_chore(Pool *pool, Chore *chore, sem_t *gate, double pause)
{
    *chore = (Chore){.item = {.turn = run_chore, .finish = end_chore, .context = chore}, .gate = gate, .pause = pause};
    sem_init(&chore->started, 0, 0);
    pool_wake(pool, &chore->item);
    sem_wait(&chore->started);
}

TEST(stuck_work_items_hold_up_no_other_and_lose_no_wake)
{
    Pool *pool;
    assert_succeeds(pool = pool_create(32, &err));
    sem_t gate;
    sem_init(&gate, 0, 0);
    Chore stuck[8], timed;
    for (size_t i = 0; i < COUNT_OF(stuck); i++)
        start_chore(pool, &stuck[i], &gate, INFINITY);

    double start = clock_now();
    start_chore(pool, &timed, NULL, 0.005);
    for (int turn = 0; turn < 3; turn++)
        sem_wait(&timed.started);
    assert_true(clock_now() - start >= 0.015);

    pool_wake(pool, &stuck[0].item);
    pool_wake(pool, &stuck[0].item);
    for (size_t i = 1; i < COUNT_OF(stuck); i++)
        pool_finish(pool, &stuck[i].item);
    for (size_t i = 0; i <= COUNT_OF(stuck); i++)
        sem_post(&gate);
    sem_wait(&stuck[0].started);
    pool_finish(pool, &stuck[0].item);
    pool_finish(pool, &timed.item);
    pool_destroy(pool);

    for (size_t i = 0; i < COUNT_OF(stuck); i++) {
        assert_int_equal(stuck[i].turns, i == 0 ? 2 : 1);
        assert_int_equal(stuck[i].ends, 1);
    }
    assert_int_equal(timed.ends, 1);
}

typedef struct Countdown {
    WorkItem item;
    Pool *pool;
    int turns_left;
} Countdown;

static double count_down(void *context)
{
    Countdown *countdown = context;
    if (--countdown->turns_left == 0)
        pool_finish(countdown->pool, &countdown->item);
    return 0;
}

TEST(a_work_item_may_finish_and_free_itself)
{
    size_t before = mem_in_use();
    Pool *pool;
    assert_succeeds(pool = pool_create(2, &err));
    for (int i = 0; i < 100; i++) {
        Countdown *countdown;
        assert_succeeds(countdown = mem_alloc(1, sizeof *countdown, &err));
        *countdown = (Countdown){{.turn = count_down, .finish = mem_free, .context = countdown}, pool, i % 4};
        (countdown->turns_left ? pool_wake : pool_finish)(pool, &countdown->item);
    }
    pool_destroy(pool);
    assert_int_equal(mem_in_use(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stuck_work_items_hold_up_no_other_and_lose_no_wake),
        cmocka_unit_test(a_work_item_may_finish_and_free_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
