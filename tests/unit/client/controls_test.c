#include "client/view/controls.h"

#include "tests/unit/support/check.h"

static int scroll(double *wheel, double offset, int times)
{
    int notches = 0;
    while (times--)
        notches += wheel_take_notches(wheel, offset);
    return notches;
}

TEST(fractions_of_a_notch_add_up_until_the_wheel_turns_back)
{
    double wheel = 0;
    assert_int_equal(scroll(&wheel, 0.125, 7), 0);
    assert_int_equal(scroll(&wheel, 0, 1), 0); // Sideways.
    assert_int_equal(scroll(&wheel, 0.125, 15), 2);
    assert_int_equal(scroll(&wheel, -1, 1), -1);
    assert_int_equal(scroll(&wheel, -1.5, 4), -6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fractions_of_a_notch_add_up_until_the_wheel_turns_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
