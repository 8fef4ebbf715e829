#include "wire/rice.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

TEST(lists_of_any_size_of_number_read_back_and_no_shorter_part_of_them_does)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 240; round++) {
        int32_t numbers[70], read[70], largest = RICE_LARGEST >> round % 24;
        size_t count = random_bits(&random) % COUNT_OF(numbers);
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int32_t)random_between(&random, -largest, largest) >> random_bits(&random) % 3 * 6;
        Buffer out = {0};
        assert_succeeds(SIMD(rice_write)(numbers, count, &out, &err));
        Bytes rest = buffer_bytes(&out);
        assert_true(SIMD(rice_read)(&rest, read, count));
        assert_int_equal(rest.size, 0);
        assert_memory_equal(read, numbers, count * sizeof *read);
        for (size_t size = 0; size < out.size; size++)
            assert_false(SIMD(rice_read)(&(Bytes){out.data, size}, read, count));
        buffer_free(&out);
    }
}

TEST(the_bits_are_as_documented)
{
    // Mode 0 is 1. Mode 1 is 001, and then 0, -1 and 1 are 1, 01 and 001.
    const int32_t numbers[19] = {[17] = -1, [18] = 1};
    Buffer out = {0};
    assert_succeeds(SIMD(rice_write)(numbers, COUNT_OF(numbers), &out, &err));
    assert_int_equal(out.size, 2);
    assert_memory_equal(out.data, "\x59\x02", 2);
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_of_any_size_of_number_read_back_and_no_shorter_part_of_them_does),
        cmocka_unit_test(the_bits_are_as_documented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
