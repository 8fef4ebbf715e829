#include "geometry/spline.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

enum { MOST_KEYS = 9, TRIALS = 300, STEPS = 50 };

static Vec3 random_point(Random *random)
{
    return vec3(random_between(random, -9, 9), random_between(random, -9, 9), random_between(random, -9, 9));
}

// The gaps between keys differ up to a thousandfold.
static Spline random_spline(Random *random, SplineKey *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        keys[i] = (SplineKey){(i ? keys[i - 1].time : 0) + pow(10, random_between(random, -1, 2)),
                              .value = random_point(random)};
    return (Spline){keys, count};
}

static void assert_near(Vec3 a, Vec3 b, double tolerance)
{
    assert_true(vec3_length(vec3_sub(a, b)) <= tolerance);
}

// Ahead of the time for a `side` of 1, and behind it for -1.
static Vec3 measured_velocity(Spline spline, double time, double side)
{
    return vec3_scale(vec3_sub(spline_at(spline, time + side * 1e-7), spline_at(spline, time)), side * 1e7);
}

TEST(it_passes_through_its_keys_with_no_jump_in_velocity_even_where_it_starts_and_stops)
{
    Random random = {.seed = 1};
    for (int trial = 0; trial < TRIALS; trial++) {
        SplineKey keys[MOST_KEYS];
        Spline spline = random_spline(&random, keys, 1 + trial % MOST_KEYS);
        spline_fit(spline, 0, INFINITY, false);
        for (const SplineKey *key = keys; key < keys + spline.count; key++) {
            assert_near(spline_at(spline, key->time), key->value, 0);
            assert_near(measured_velocity(spline, key->time, -1), measured_velocity(spline, key->time, 1), 0.01);
        }
    }
}

TEST(along_a_line_it_never_overshoots_a_key_and_rests_between_equal_ones)
{
    Random random = {.seed = 2};
    for (int trial = 0; trial < TRIALS; trial++) {
        SplineKey keys[MOST_KEYS];
        Spline spline = random_spline(&random, keys, MOST_KEYS);
        for (size_t i = 0; i < MOST_KEYS; i++)
            keys[i].value = vec3_scale(vec3(1, -2, 2), round(keys[i].value.x / 3));
        spline_fit(spline, keys[0].time, keys[MOST_KEYS - 1].time, false);
        for (const SplineKey *key = keys; key + 1 < keys + MOST_KEYS; key++) {
            for (int step = 0; step < STEPS; step++) {
                double x = spline_at(spline, key->time + (key[1].time - key->time) * step / STEPS).x;
                assert_true((x - key->value.x) * (x - key[1].value.x) <= 1e-12);
            }
        }
    }
}

TEST(keys_at_a_steady_velocity_give_that_velocity_throughout)
{
    Random random = {.seed = 3};
    for (size_t count = 2; count <= MOST_KEYS; count++) {
        SplineKey keys[MOST_KEYS];
        Spline spline = random_spline(&random, keys, count);
        Vec3 velocity = random_point(&random);
        for (size_t i = 0; i < count; i++)
            keys[i].value = vec3_scale(velocity, keys[i].time);
        spline_fit(spline, keys[0].time, keys[count - 1].time, false);
        for (int step = 0; step < STEPS; step++) {
            double time = random_between(&random, keys[0].time, keys[count - 1].time);
            assert_near(spline_at(spline, time), vec3_scale(velocity, time), 1e-9);
        }
    }
}

TEST(a_loop_arrives_as_it_leaves)
{
    Random random = {.seed = 4};
    SplineKey keys[MOST_KEYS], *last = &keys[MOST_KEYS - 1];
    Spline spline = random_spline(&random, keys, MOST_KEYS);
    last->value = keys[0].value;
    spline_fit(spline, keys[0].time, last->time, true);
    assert_true(vec3_length(measured_velocity(spline, last->time, -1)) > 0.01);
    assert_near(measured_velocity(spline, last->time, -1), measured_velocity(spline, keys[0].time, 1), 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_passes_through_its_keys_with_no_jump_in_velocity_even_where_it_starts_and_stops),
        cmocka_unit_test(along_a_line_it_never_overshoots_a_key_and_rests_between_equal_ones),
        cmocka_unit_test(keys_at_a_steady_velocity_give_that_velocity_throughout),
        cmocka_unit_test(a_loop_arrives_as_it_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
