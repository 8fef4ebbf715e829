#include <stdio.h>

#include "base/budget.h"
#include "base/compute.h"
#include "kinds/scene.h"
#include "tests/unit/support/check.h"

#define CUBES "\"meshes\": [\"builtin:cube\", \"builtin:cube\"]"
#define SMALL_FIELD(more) "{" CUBES ", \"method\": \"field\", \"resolution\": 16" more "}"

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

// The cache takes its size from the budget. With no room, it keeps only the values that someone holds.
static Cache *fresh_cache(bool has_room)
{
    context_cache_close();
    budget_set_total(has_room ? BUDGET_UNLIMITED : 8);
    Cache *cache;
    assert_succeeds(cache = context_cache(&err));
    budget_set_total(BUDGET_UNLIMITED);
    return cache;
}

// How many values the cache has built since the last call, or since it was made.
static uint64_t new_builds(Cache *cache, uint64_t *seen)
{
    uint64_t before = *seen;
    *seen = cache_builds(cache);
    return *seen - before;
}

static void make_frame_at(const Scene *scene, double time)
{
    Frame frame;
    assert_succeeds(scene_frame(scene, &(FrameRequest){.time = time, .parts = FRAME_MESH}, &frame, &(Stats){0}, &err));
    assert_true(frame.mesh.triangle_count > 0);
    frame_free(&frame);
}

static bool make_an_animation(void *params, Error *err)
{
    MeshAnimation animation = {0};
    Scene *scene = prepare(params, err);
    bool done = scene && scene_animation(scene, &animation, &(Stats){0}, err);
    mesh_animation_free(&animation);
    scene_close(scene);
    return done;
}

TEST(each_failed_allocation_is_survived)
{
    fresh_cache(false);
    assert_survives_each_failed_allocation(make_a_frame, "{" CUBES "}");
    assert_survives_each_failed_allocation(make_an_animation, "{" CUBES ", \"easing\": \"smooth\"}");
    assert_survives_each_failed_allocation(make_a_frame, SMALL_FIELD(", \"duration\": 0.5"));
    assert_survives_each_failed_allocation(make_an_animation, "{" CUBES ", \"method\": \"rigid\"}");
}

// Two keyframes, and what joins them.
enum { PAIR_BUILDS = 3 };
// The cube, the plan and the outline come before those.
enum { COLD_BUILDS = 3 + PAIR_BUILDS };

TEST(a_set_up_is_reused_until_its_shapes_change)
{
    Cache *cache = fresh_cache(true);
    uint64_t seen = 0;
    const struct {
        char *params;
        uint64_t builds;
    } requests[] = {
        {SMALL_FIELD(""), COLD_BUILDS},
        {SMALL_FIELD(", \"duration\": 5, \"loop\": \"repeat\""), 0},
        {"{" CUBES ", \"method\": \"field\", \"resolution\": 17}", COLD_BUILDS - 1},
        {SMALL_FIELD(", \"align\": \"none\""), COLD_BUILDS - 1},
        {SMALL_FIELD(", \"rotations\": [[0, 0, 0], [0, 9, 0]]"), COLD_BUILDS - 1},
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_succeeds(make_a_frame(requests[i].params, &err));
        assert_int_equal(new_builds(cache, &seen), requests[i].builds);
    }
}

static void *make_a_frame_in_a_thread(void *params)
{
    return make_a_frame(params, &(Error){0}) ? params : NULL;
}

TEST(six_cold_morphs_at_once_build_one_set_up)
{
    Cache *cache = fresh_cache(true);
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_a_frame_in_a_thread, SMALL_FIELD("")), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *made;
        pthread_join(threads[i], &made);
        assert_non_null(made);
    }
    assert_int_equal(cache_builds(cache), COLD_BUILDS);
}

// 64 cubes, a second apart.
static Scene *prepare_chain(const char *method)
{
    char params[2048];
    int length = sprintf(params, "{\"method\": \"%s\", \"resolution\": 16, \"duration\": 1, \"meshes\": ", method);
    for (int i = 0; i < 64; i++)
        length += sprintf(params + length, "%c\"builtin:cube\"", i ? ',' : '[');
    sprintf(params + length, "]}");
    Scene *scene;
    assert_succeeds(scene = prepare(params, &err));
    return scene;
}

TEST(a_frame_of_a_long_chain_builds_only_its_own_pair)
{
    for (int by_vertex = 0; by_vertex < 2; by_vertex++) {
        Cache *cache = fresh_cache(true);
        uint64_t seen = 0;
        const double times[] = {40.5, 40.6, 41.5, 3.5};
        const uint64_t builds[] = {COLD_BUILDS, 0, PAIR_BUILDS - 1, PAIR_BUILDS};
        for (size_t i = 0; i < COUNT_OF(times); i++) {
            Scene *scene = prepare_chain(by_vertex ? "vertex" : "field");
            make_frame_at(scene, times[i]);
            scene_close(scene);
            assert_int_equal(new_builds(cache, &seen), builds[i]);
        }
    }
}

TEST(a_scene_keeps_one_pair_that_the_cache_has_no_room_for)
{
    for (int by_vertex = 0; by_vertex < 2; by_vertex++) {
        Cache *cache = fresh_cache(false);
        Scene *scene = prepare_chain(by_vertex ? "vertex" : "field");
        make_frame_at(scene, 0.5);
        uint64_t seen = cache_builds(cache);
        size_t held = cache_bytes(cache);
        for (int quarter = 3; quarter < 16; quarter++)
            make_frame_at(scene, quarter / 4.0);
        // Each of three more steps builds its pair, its second keyframe, and the cube that this is made from.
        assert_int_equal(new_builds(cache, &seen), 3 * 3);
        assert_true(cache_bytes(cache) < held + held / 8);
        scene_close(scene);
        assert_int_equal(cache_bytes(cache), 0);
    }
}

TEST(a_cancelled_frame_leaves_the_scene_usable)
{
    fresh_cache(true);
    Scene *scene;
    assert_succeeds(scene = prepare(SMALL_FIELD(""), &err));
    Frame frame = {0};
    task_switch(&(Task){.canceled = true});
    assert_fails_with(scene->kind->mesh(scene, &(FrameRequest){.time = 1}, &frame, &err), ERROR_CANCELED, "canceled");
    task_switch(NULL);
    make_frame_at(scene, 1);
    scene_close(scene);
}

TEST(work_fits_its_estimate)
{
    fresh_cache(false);
    const char *requests[] = {
        "{\"resolution\": 16}", "{\"meshes\": [\"builtin:sphere\", \"builtin:cube\"], \"resolution\": 95}",
        "{\"meshes\": [\"builtin:knot\", \"builtin:knot\", \"builtin:knot\"], \"method\": \"vertex\"}",
        "{\"meshes\": [\"builtin:knot\", \"builtin:knot\"], \"method\": \"rigid\"}"};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        Scene *scene;
        assert_succeeds(scene = prepare(requests[i], &err));
        MemoryEstimate estimate = scene->kind->estimate_memory(scene, &(FrameRequest){.parts = FRAME_MESH});
        mem_set_limit(mem_in_use() + estimate.setup + estimate.frame);
        for (int second = 1; second < scene->duration; second += 2)
            make_frame_at(scene, second);
        mem_set_limit(SIZE_MAX);
        scene_close(scene);
    }
}

static bool make_key_meshes(long allocations, Error *err)
{
    mem_fail_after(allocations);
    bool done = make_an_animation(SMALL_FIELD(", \"key_meshes\": 4, \"max_triangles\": 200"), err);
    mem_fail_after(-1);
    return done;
}

// There are too many allocations to fail each in turn.
TEST(key_meshes_survive_failed_allocations_and_fit_their_estimate)
{
    fresh_cache(false);
    size_t in_use = mem_in_use();
    Error failure;
    for (long allocations = 0; !make_key_meshes(allocations, &failure); allocations += 37) {
        assert_int_equal(failure.kind, ERROR_NO_MEMORY);
        assert_true(mem_in_use() <= in_use + 4 * KIB); // The cache's own table stays.
    }
    Scene *scene;
    assert_succeeds(scene = prepare("{\"resolution\": 48}", &err));
    MemoryEstimate estimate = scene->kind->estimate_memory(scene, &(FrameRequest){.with_animation = true});
    mem_set_limit(mem_in_use() + estimate.setup + estimate.frame);
    MeshAnimation animation;
    assert_succeeds(scene_animation(scene, &animation, &(Stats){0}, &err));
    mem_set_limit(SIZE_MAX);
    mesh_animation_free(&animation);
    scene_close(scene);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_survived),
        cmocka_unit_test(a_set_up_is_reused_until_its_shapes_change),
        cmocka_unit_test(six_cold_morphs_at_once_build_one_set_up),
        cmocka_unit_test(a_frame_of_a_long_chain_builds_only_its_own_pair),
        cmocka_unit_test(a_scene_keeps_one_pair_that_the_cache_has_no_room_for),
        cmocka_unit_test(a_cancelled_frame_leaves_the_scene_usable),
        cmocka_unit_test(work_fits_its_estimate),
        cmocka_unit_test(key_meshes_survive_failed_allocations_and_fit_their_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
