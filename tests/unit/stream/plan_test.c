#include "stream/plan.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

// A world of flat ground at height 10. Its parameter is a box in which it has been edited.
static size_t questions;

static bool crosses_ground(const Scene *scene, Box box)
{
    (void)scene;
    questions++;
    return box.low.y <= 10 && box.high.y >= 10;
}

static uint64_t is_edited(const Scene *scene, const ChunkKey *key)
{
    return !box_is_empty(box_overlap(*(const Box *)scene->params, chunk_key_box(key)));
}

static const Kind flat_kind = {.world = &(World){.may_hold_surface = crosses_ground, .fingerprint = is_edited}};
static const Scene untouched = {.kind = &flat_kind, .params = &BOX_EMPTY};

static void fly_to(Plan *plan, const Scene *scene, bool same_scene, Vec3 eye)
{
    Coverage coverage = coverage_ball(&plan->coverage, eye, 256);
    assert_succeeds(plan_update(plan, &coverage, scene, same_scene ? scene : NULL, eye, &err));
}

static void pay_up_to(Plan *plan, size_t count)
{
    while (plan->sent < MIN(count, plan->pending_count))
        plan_mark_sent(plan, 1);
}

static void check_flight(Coverage (*cover)(const Coverage *previous, Vec3 eye, double distance))
{
    Random random = {.seed = 3};
    Plan plan = {0};
    Vec3 eye = vec3_all(0);
    size_t shown = 0;
    for (int step = 0; step < 60; step++) {
        for (int axis = 0; axis < 3; axis++)
            eye.at[axis] += random_between(&random, -30, 30) * (step % 10 == 9 && axis == 0 ? 30 : 1);
        Coverage coverage = cover(&plan.coverage, eye, 256);
        assert_succeeds(plan_update(&plan, &coverage, &untouched, step > 0 ? &untouched : NULL, eye, &err));
        for (size_t sent = random_bits(&random) % 80; sent > 0 && plan.sent < plan.pending_count; sent--) {
            shown += !plan.pending[plan.sent].chunk->shown;
            plan_mark_sent(&plan, 1);
        }
        shown -= plan.drop_count;
        size_t missing = 0;
        for (size_t i = plan.sent; i < plan.pending_count; i++)
            missing += !plan.pending[i].chunk->shown;

        Plan fresh = {0};
        assert_succeeds(plan_update(&fresh, &plan.coverage, &untouched, NULL, eye, &err));
        assert_int_equal(plan.chunk_count, fresh.chunk_count);
        for (size_t i = 0; i < fresh.chunk_count; i++)
            assert_memory_equal(&plan.chunks[i].key, &fresh.chunks[i].key, sizeof(ChunkKey));
        assert_int_equal(shown + missing, fresh.chunk_count);
        plan_free(&fresh);
    }
    plan_free(&plan);
}

TEST(planning_only_what_differs_gives_what_a_fresh_plan_gives)
{
    check_flight(coverage_ball);
    check_flight(coverage_lod);
}

TEST(a_small_move_asks_the_world_about_less)
{
    Plan plan = {0};
    questions = 0;
    fly_to(&plan, &untouched, false, vec3_all(0));
    size_t fresh = questions;
    questions = 0;
    fly_to(&plan, &untouched, true, vec3(9, 0, 0));
    assert_in_range(questions, 1, fresh / 2);
    plan_free(&plan);
}

TEST(pending_chunks_come_nearest_first)
{
    Plan plan = {0};
    fly_to(&plan, &untouched, false, vec3(40, 12, -5));
    assert_memory_equal(plan.pending[0].chunk->key.origin, ((int64_t[]){32, 0, -32}), 3 * sizeof(int64_t));
    for (size_t i = 1; i < plan.pending_count; i++)
        assert_true(plan.pending[i - 1].squared_distance <= plan.pending[i].squared_distance);
    plan_free(&plan);
}

TEST(a_new_scene_resends_only_the_chunks_that_differ_and_drops_those_that_turn_empty)
{
    Plan plan = {0};
    fly_to(&plan, &untouched, false, vec3_all(0));
    pay_up_to(&plan, SIZE_MAX);
    Scene edited = {.kind = &flat_kind, .params = &(Box){vec3(30, 5, 5), vec3(34, 15, 9)}};
    fly_to(&plan, &edited, false, vec3_all(0));
    assert_int_equal(plan.pending_count, 2);
    plan_mark_sent(&plan, 1);
    plan_mark_sent(&plan, 0);
    assert_int_equal(plan.drop_count, 1);
    assert_int_equal(plan.drops[0].origin[0], 32);
    plan_free(&plan);
}

static bool plan_twice(void *context, Error *err)
{
    (void)context;
    Plan plan = {0};
    Coverage first = coverage_ball(&plan.coverage, vec3_all(0), 64), second = coverage_ball(&first, vec3_all(20), 64);
    bool ok = plan_update(&plan, &first, &untouched, NULL, first.centre, err) &&
              plan_update(&plan, &second, &untouched, &untouched, second.centre, err);
    plan_free(&plan);
    return ok;
}

TEST(planning_survives_each_failed_allocation)
{
    assert_survives_each_failed_allocation(plan_twice, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planning_only_what_differs_gives_what_a_fresh_plan_gives),
        cmocka_unit_test(a_small_move_asks_the_world_about_less),
        cmocka_unit_test(pending_chunks_come_nearest_first),
        cmocka_unit_test(a_new_scene_resends_only_the_chunks_that_differ_and_drops_those_that_turn_empty),
        cmocka_unit_test(planning_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
