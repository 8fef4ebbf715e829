#include <stdlib.h>

#include "base/hash.h"
#include "formats/read/slice.h"
#include "formats/write/decimal.h"
#include "tests/unit/support/check.h"

static const char *printed(float offset, double origin)
{
    static uint8_t text[DECIMAL_ROOM];
    *put_coordinate(text, offset, origin) = '\0';
    return (char *)text;
}

static float random_float(Random *random)
{
    return (float)(random_between(random, -2, 2) * exp2(floor(random_between(random, -40, 60))));
}

TEST(whole_numbers_print_as_printf_prints_them)
{
    Random random = {.seed = 1};
    for (int i = 0; i < 100000; i++) {
        uint64_t value = i < 20000 ? (uint64_t)i : (random_bits(&random) % 10000000000000000u) >> i % 50;
        char ours[DECIMAL_ROOM], theirs[DECIMAL_ROOM];
        *put_whole((uint8_t *)ours, value) = '\0';
        snprintf(theirs, sizeof theirs, "%lu", value);
        assert_string_equal(ours, theirs);
    }
}

TEST(a_printed_float_reads_back_as_itself)
{
    Random random = {.seed = 2};
    for (int i = 0; i < 200000; i++) {
        float value = random_float(&random);
        assert_true(strtof(printed(value, 0), NULL) == value);
    }
    for (int exponent = -149; exponent < 128; exponent++)
        for (int step = -1; step <= 1; step++) {
            float power = ldexpf(1, exponent), value = nextafterf(power, power + step * power);
            assert_true(strtof(printed(value, 0), NULL) == value);
        }
}

TEST(lattice_positions_print_exactly_however_far_out)
{
    assert_string_equal(printed(0, 0), "0");
    assert_string_equal(printed(-2.5f, 0), "-2.5");
    assert_string_equal(printed(255 + 1 / 256.0f, 0), "255.00390625");
    assert_string_equal(printed(3 / 256.0f, 0x1p40), "1099511627776.01171875");
    assert_string_equal(printed(0.25f, -0x1p40), "-1099511627775.75");
    assert_true((float)(strtod(printed(0.1f, 6455808), NULL) - 6455808) == 0.1f);
}

TEST(unit_values_print_to_five_places)
{
    for (int i = -3000; i <= 3000; i++) {
        char text[DECIMAL_ROOM];
        *put_unit((uint8_t *)text, i / 3000.0f) = '\0';
        assert_true(fabs(strtod(text, NULL) - i / 3000.0) < 5.1e-6);
    }
}

TEST(numbers_parse_as_strtod_parses_them)
{
    Random random = {.seed = 3};
    for (int i = 0; i < 100000; i++) {
        char text[128];
        int digits = 1 + i % 22;
        snprintf(text, sizeof text, i % 3 == 0 ? "%.*g" : i % 3 == 1 ? "%+.*E" : "%.*f", digits, random_float(&random));
        double ours, theirs = strtod(text, NULL);
        assert_true(slice_number(slice_of_text(text), &ours));
        assert_true(i % 3 == 0 && digits <= 15 ? ours == theirs : fabs(ours - theirs) <= fabs(theirs) * 0x1p-51);
    }
}

TEST(only_whole_words_are_numbers)
{
    const char *const numbers[] = {".5", "+.5", "0,5", "5e-1", "5.E-01", "5d-1", "5-e1", "0.500000000000000000000000"};
    const char *const others[] = {"",      ".",     "-",    "+-1", "1e", "1e+",  "e5",
                                  "1.2.3", "1,2,3", "0x10", "1f",  "1-", "1e1-1"};
    double value;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_true(slice_number(slice_of_text(numbers[i]), &value) && value == 0.5);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(slice_number(slice_of_text(others[i]), &value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_print_as_printf_prints_them),
        cmocka_unit_test(a_printed_float_reads_back_as_itself),
        cmocka_unit_test(lattice_positions_print_exactly_however_far_out),
        cmocka_unit_test(unit_values_print_to_five_places),
        cmocka_unit_test(numbers_parse_as_strtod_parses_them),
        cmocka_unit_test(only_whole_words_are_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
