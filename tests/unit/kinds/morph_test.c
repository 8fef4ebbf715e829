#include "base/budget.h"
#include "base/compute.h"
#include "kinds/scene.h"
#include "tests/unit/support/check.h"

#define CUBES "\"meshes\": [\"builtin:cube\", \"builtin:cube\"]"

// Returns the prepared scene, or NULL.
static Scene *prepare(const char *text, Error *err)
{
    cJSON *params = json_parse((Bytes){(const uint8_t *)text, strlen(text)}, err);
    Scene *scene = params ? scene_open(kind_find("morph", err), params, (AssetSource){0}, err) : NULL;
    if (scene && scene_prepare(scene, true, &(Stats){0}, err))
        return scene;
    scene_close(scene);
    return NULL;
}

static bool make_a_frame(void *params, Error *err)
{
    Frame frame = {0};
    Scene *scene = prepare(params, err);
    bool done =
        scene && scene_frame(scene, &(FrameRequest){.time = 0.5, .parts = FRAME_MESH}, &frame, &(Stats){0}, err);
    frame_free(&frame);
    scene_close(scene);
    return done;
}

// The cache of set-ups is made once, and takes its size from the budget. With no room, it keeps only those in use.
static int make_cache(__attribute__((unused)) void **state)
{
    Error err;
    cJSON *params = cJSON_Parse("{" CUBES "}");
    Scene *scene = scene_open(kind_find("morph", &err), params, (AssetSource){0}, &err);
    size_t budget = budget_total();
    budget_set_total(8);
    bool done = scene && scene->kind->prepare(scene, &err);
    budget_set_total(budget);
    scene_close(scene);
    return !done;
}

TEST(each_failed_allocation_is_survived)
{
    assert_survives_each_failed_allocation(make_a_frame, "{" CUBES ", \"easing\": \"smooth\"}");
}

static size_t bytes_taken_by(const char *params)
{
    size_t before = mem_in_use();
    Scene *scene;
    assert_succeeds(scene = prepare(params, &err));
    size_t taken = mem_in_use() - before;
    scene_close(scene);
    assert_int_equal(mem_in_use(), before);
    return taken;
}

TEST(a_set_up_is_reused_until_its_shapes_change)
{
    const size_t least_set_up = 256 * KIB;
    Scene *first;
    assert_succeeds(first = prepare("{\"resolution\": 16}", &err));
    assert_true(bytes_taken_by("{\"resolution\": 16, \"duration\": 5, \"loop\": \"repeat\", \"time\": 1}") <
                least_set_up);
    assert_true(bytes_taken_by("{\"resolution\": 17}") > least_set_up);
    assert_true(bytes_taken_by("{\"resolution\": 16, \"align\": \"none\"}") > least_set_up);
    assert_true(bytes_taken_by("{\"resolution\": 16, \"rotations\": [[0, 0, 0], [0, 9, 0]]}") > least_set_up);
    scene_close(first);
}

TEST(work_fits_its_estimate)
{
    const char *requests[] = {
        "{\"resolution\": 16}", "{\"meshes\": [\"builtin:sphere\", \"builtin:cube\"], \"resolution\": 96}",
        "{\"meshes\": [\"builtin:knot\", \"builtin:knot\", \"builtin:knot\"], \"method\": \"vertex\"}"};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        Scene *scene;
        assert_succeeds(scene = prepare(requests[i], &err));
        MemoryEstimate estimate = scene->kind->estimate_memory(scene, &(FrameRequest){.parts = FRAME_MESH});
        scene_close(scene);
        mem_set_limit(mem_in_use() + estimate.setup + estimate.frame);
        assert_succeeds(make_a_frame((char *)requests[i], &err));
        mem_set_limit(SIZE_MAX);
    }
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_survived),
        cmocka_unit_test(a_set_up_is_reused_until_its_shapes_change),
        cmocka_unit_test(work_fits_its_estimate),
    };
    return cmocka_run_group_tests(tests, make_cache, NULL);
}
