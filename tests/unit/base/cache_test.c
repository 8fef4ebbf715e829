#include "base/cache.h"

#include <unistd.h>

#include "base/budget.h"
#include "base/compute.h"
#include "tests/unit/support/check.h"

static bool copy_number(void *number, void **value, size_t *bytes, Error *err)
{
    *bytes = 10 * KIB;
    return (*value = mem_copy(number, 1, sizeof(int), err)) != NULL;
}

static const CacheType number_type = {copy_number, mem_free};

static CacheEntry *store_number(Cache *cache, uint8_t key, int number)
{
    CacheEntry *entry;
    assert_succeeds(entry = cache_get(cache, &number_type, BYTES_OF(key), &number, &err));
    return entry;
}

static bool holds(Cache *cache, uint8_t key)
{
    CacheEntry *entry = cache_find(cache, &number_type, BYTES_OF(key));
    cache_release(entry);
    return entry != NULL;
}

TEST(a_cache_evicts_the_least_recently_used_but_nothing_held)
{
    size_t before = mem_in_use();
    Cache *cache;
    assert_succeeds(cache = cache_create(35 * KIB, &err));
    CacheEntry *held = store_number(cache, 1, 100);
    cache_release(store_number(cache, 2, 200));
    cache_release(store_number(cache, 3, 300));
    assert_true(holds(cache, 2));
    cache_release(store_number(cache, 4, 400));
    assert_true(holds(cache, 1) && holds(cache, 2) && !holds(cache, 3) && holds(cache, 4));

    CacheEntry *again = store_number(cache, 1, 999);
    assert_int_equal(*(const int *)cache_value(again), 100);
    cache_release(again);
    cache_release(held);
    cache_destroy(cache);
    assert_int_equal(mem_in_use(), before);
}

TEST(a_held_value_counts_once_against_the_budget_and_outlives_being_forgotten)
{
    Cache *cache;
    assert_succeeds(cache = cache_create(MIB, &err));
    CacheEntry *first = store_number(cache, 1, 100), *second = store_number(cache, 1, 999);
    assert_in_range(budget_reserved(), 10 * KIB, 11 * KIB);
    cache_forget(cache, &number_type, BYTES_OF((uint8_t){1}));
    assert_false(holds(cache, 1));
    cache_release(first);
    assert_int_equal(*(const int *)cache_value(second), 100);
    cache_release(second);
    assert_int_equal(budget_reserved() + cache_bytes(cache), 0);
    cache_destroy(cache);
}

enum { CALLERS = 6 };

typedef struct Race {
    Cache *cache;
    atomic_int arrived, builds, served;
    int failures; // So many builds fail before one works.
} Race;

static bool build_once_all_arrive(void *context, void **value, size_t *bytes, Error *err)
{
    Race *race = context;
    while (race->arrived < CALLERS)
        usleep(1000);
    usleep(5000);
    if (race->builds++ < race->failures)
        return error_set(err, ERROR_CANCELED, "this builder was canceled");
    return copy_number(&(int){7}, value, bytes, err);
}

static const CacheType slow_type = {build_once_all_arrive, mem_free};

static void *ask(void *context)
{
    Race *race = context;
    race->arrived++;
    CacheEntry *entry = cache_get(race->cache, &slow_type, BYTES_OF((uint8_t){1}), race, &(Error){0});
    race->served += entry && *(const int *)cache_value(entry) == 7;
    cache_release(entry);
    return NULL;
}

TEST(callers_wait_for_one_build_and_take_over_from_one_that_fails)
{
    for (int failures = 0; failures < 3; failures++) {
        Race race = {.failures = failures};
        assert_succeeds(race.cache = cache_create(MIB, &err));
        pthread_t threads[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, ask, &race), 0);
        for (int i = 0; i < CALLERS; i++)
            pthread_join(threads[i], NULL);
        assert_int_equal(race.builds, failures + 1);
        assert_int_equal(race.served, CALLERS - failures);
        assert_false(holds(race.cache, 1)); // The same key, of another type.
        cache_destroy(race.cache);
    }
}

TEST(a_caller_that_is_canceled_stops_waiting)
{
    Race race = {0};
    assert_succeeds(race.cache = cache_create(MIB, &err));
    size_t before = mem_in_use();
    pthread_t builder;
    assert_int_equal(pthread_create(&builder, NULL, ask, &race), 0);
    while (mem_in_use() == before) // Its entry is made under the lock.
        usleep(1000);
    task_switch(&(Task){.canceled = true});
    assert_fails_with(cache_get(race.cache, &slow_type, BYTES_OF((uint8_t){1}), &race, &err), ERROR_CANCELED,
                      "work was");
    task_switch(NULL);
    race.arrived = CALLERS;
    pthread_join(builder, NULL);
    cache_destroy(race.cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_evicts_the_least_recently_used_but_nothing_held),
        cmocka_unit_test(a_held_value_counts_once_against_the_budget_and_outlives_being_forgotten),
        cmocka_unit_test(callers_wait_for_one_build_and_take_over_from_one_that_fails),
        cmocka_unit_test(a_caller_that_is_canceled_stops_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
