#include "base/natural_order.h"

#include <stdio.h>

#include "base/hash.h"
#include "tests/unit/support/check.h"

// The names, which spaces separate, must come back to this order from many shuffles.
static void assert_order(const char *text)
{
    char copy[256], *expected[16], *names[16];
    size_t count = 0;
    snprintf(copy, sizeof copy, "%s", text);
    for (char *name = strtok(copy, " "); name; name = strtok(NULL, " "))
        expected[count++] = name;
    memcpy(names, expected, count * sizeof *names);
    for (uint64_t seed = 0; seed < 50; seed++) {
        for (size_t i = 1; i < count; i++) {
            size_t other = hash_mix(seed, i) % (i + 1);
            char *name = names[i];
            names[i] = names[other];
            names[other] = name;
        }
        natural_sort(names, count);
        for (size_t i = 0; i < count; i++)
            assert_string_equal(names[i], expected[i]);
    }
}

TEST(whole_numbers_go_by_value)
{
    assert_order("f f1.xyz f2.xyz f007.xyz f10.xyz f11.xyz g0.xyz");
    assert_order("frame.9.vtk frame.10.vtk frame.100.vtk");
    assert_order("frame-1.csv frame-2.csv frame-10.csv");
    assert_order("a2/f10 a10/f2 a10/f10");
    assert_order("12345678901234567890123456781 12345678901234567890123456782");
}

TEST(decimals_go_by_value)
{
    assert_order("t_0.csv t_0.05.csv t_0.10.csv t_0.25.csv t_0.3.csv t_1.csv t_1.5.csv t_10.0.csv");
    assert_order("t_0.125.csv t_0.25.csv t_0.5.csv");
    assert_order("t_-1.5.csv t_-0.25.csv t_0.0.csv t_5e-05.csv t_0.0001.csv t_2.csv t_1.5E+01.csv");
}

TEST(counters_after_a_point_are_no_decimals)
{
    assert_order("v1.2.obj v1.11.obj v2.0.obj");
    assert_order("run1.8.vtk run1.9.vtk run1.10.vtk run1.11.vtk run2.1.vtk");
    assert_order("a_1.2.3 a_1.2.12 a_1.11.1");
    assert_order("v1.10/t_0.25_dx0.10.csv v1.10/t_0.5_dx0.10.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_go_by_value),
        cmocka_unit_test(decimals_go_by_value),
        cmocka_unit_test(counters_after_a_point_are_no_decimals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
