#include "base/index_map.h"

#include "tests/unit/support/check.h"

enum { KEYS = 3000 };

// Keys of a size that is no multiple of 8, which differ only in their last bytes.
static bool number_twice(__attribute__((unused)) void *context, Error *err)
{
    IndexMap map = {0};
    bool done = true;
    assert_int_equal(index_map_find(&map, (int32_t[3]){0}, 12), INDEX_MAP_ABSENT);
    for (int32_t i = 0; done && i < 2 * KEYS; i += 2) {
        int32_t keys[2][3] = {{0, 0, i % KEYS}, {0, 0, i % KEYS + 1}};
        uint32_t numbers[2];
        done = index_map_add_batch(&map, keys, 2, sizeof *keys, numbers, err);
        assert_true(!done || (numbers[0] == (uint32_t)i % KEYS && numbers[1] == numbers[0] + 1));
    }
    for (int32_t i = 0; done && i <= KEYS; i++)
        assert_int_equal(index_map_find(&map, (int32_t[]){0, 0, i}, 12), i < KEYS ? (uint32_t)i : INDEX_MAP_ABSENT);
    index_map_free(&map);
    return done;
}

TEST(keys_keep_the_numbers_of_their_first_use_as_the_set_grows)
{
    assert_survives_each_failed_allocation(number_twice, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_keep_the_numbers_of_their_first_use_as_the_set_grows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
