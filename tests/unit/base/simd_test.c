// This file is compiled for the baseline, whose operations are made of halves and must agree with plain C.
#include "base/simd.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

enum { ROUNDS = 100000 };

static F32x8 random_floats(Random *random)
{
    static const float odd[] = {0, 0.5f, 1, 1e-45f, 0x1p23f - 0.5f, 0x1p23f, 0x1p31f, INFINITY, NAN};
    F32x8 lanes;
    EACH_LANE (lane) {
        uint64_t bits = random_bits(random);
        float size = bits & 2 ? odd[(bits >> 2) % COUNT_OF(odd)] : (float)exp2(random_between(random, -4, 40));
        lanes[lane] = bits & 1 ? size : -size;
    }
    return lanes;
}

static void assert_same(float found, float expected)
{
    assert_true(isnan(expected) ? isnan(found) : found == expected && !signbit(found) == !signbit(expected));
}

TEST(floors_and_extremes_are_those_of_each_lane)
{
    Random random = {.seed = 1};
    for (int round = 0; round < ROUNDS; round++) {
        F32x8 a = random_floats(&random), b = random_floats(&random);
        EACH_LANE (lane) {
            assert_same(f32x8_floor(a)[lane], floorf(a[lane]));
            assert_same(f32x8_min(a, b)[lane], a[lane] < b[lane] ? a[lane] : b[lane]);
            assert_same(f32x8_max(a, b)[lane], a[lane] > b[lane] ? a[lane] : b[lane]);
        }
    }
}

TEST(comparisons_keep_their_lanes_and_their_types)
{
    Random random = {.seed = 2};
    for (int round = 0; round < ROUNDS; round++) {
        F32x8 a = random_floats(&random), b = random_floats(&random);
        unsigned at_most = 0, above = 0, negative = 0, large = 0;
        EACH_LANE (lane) {
            at_most |= (unsigned)(a[lane] <= b[lane]) << lane;
            above |= (unsigned)(0.5f > a[lane]) << lane;
            negative |= (unsigned)(((I32x8)a)[lane] < 0) << lane;
            large |= (unsigned)(((U32x8)a)[lane] > ((U32x8)b)[lane]) << lane;
        }
        assert_int_equal(i32x8_bits(WHERE(a, <=, b)), at_most);
        assert_int_equal(i32x8_bits(WHERE(0.5f, >, a)), above);
        assert_int_equal(i32x8_bits(WHERE((I32x8)a, <, 0)), negative);
        assert_int_equal(i32x8_bits(WHERE((U32x8)a, >, (U32x8)b)), large);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floors_and_extremes_are_those_of_each_lane),
        cmocka_unit_test(comparisons_keep_their_lanes_and_their_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
