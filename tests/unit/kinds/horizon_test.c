#include "kinds/horizon.h"

#include "geometry/mesher/coverage.h"
#include "kinds/scene.h"
#include "kinds/terrain.h"
#include "tests/unit/support/check.h"

static Scene *prepared(const char *params)
{
    Scene *scene;
    assert_succeeds((scene = scene_open(&terrain_kind, cJSON_Parse(params), (AssetSource){0}, &err)) &&
                    scene_prepare(scene, true, &(Stats){0}, &err));
    return scene;
}

static Horizon horizon_from(const Scene *scene, double time, Vec3 eye)
{
    Horizon horizon;
    assert_succeeds(horizon_open(scene, &(FrameRequest){.time = time}, eye, &horizon, &err));
    return horizon;
}

static uint64_t builds(void)
{
    return cache_builds(context_cache(&(Error){0}));
}

TEST(the_chunks_surround_the_eye_and_fit_their_estimate)
{
    Scene *scene = prepared("{\"view_distance\": 300, \"origin\": [-1099511627000, 10, 77], \"eye\": [5, 90, -400]}");
    FrameRequest request = scene_request(scene, FRAME_PIXELS);
    Vec3 eye = request.view.camera.eye;
    Horizon horizon = horizon_from(scene, 0, eye);
    Box all = BOX_EMPTY;
    size_t bytes = 0;
    for (size_t i = 0; i < horizon.count; i++) {
        Box bounds = mesh_bounds(&horizon.meshes[i]);
        assert_memory_equal(&bounds, &horizon.bounds[i], sizeof bounds);
        all = box_join(all, bounds);
        bytes += mesh_bytes(&horizon.meshes[i]);
    }
    assert_true(box_squared_distance(horizon.bounds[0], eye) < 64 * 64);
    assert_true(all.low.x <= eye.x - 300 && all.low.z <= eye.z - 300);
    assert_true(all.high.x >= eye.x + 300 && all.high.z >= eye.z + 300);
    assert_in_range(horizon_estimate_bytes(scene, &request), bytes, 4 * bytes);
    horizon_free(&horizon);
    scene_close(scene);
    context_cache_close();
}

TEST(the_estimate_allows_for_caves_and_for_a_world_with_no_top)
{
    const char *const worlds[] = {"{\"view_distance\": 400, \"preset\": \"caves\"}",
                                  "{\"view_distance\": 400, \"preset\": \"islands\"}",
                                  "{\"view_distance\": 150, \"height_penalty\": 0}"};
    for (size_t world = 0; world < COUNT_OF(worlds); world++) {
        Scene *scene = prepared(worlds[world]);
        FrameRequest request = scene_request(scene, FRAME_PIXELS);
        Horizon horizon = horizon_from(scene, 0, request.view.camera.eye);
        size_t bytes = 0;
        for (size_t i = 0; i < horizon.count; i++)
            bytes += mesh_bytes(&horizon.meshes[i]);
        assert_in_range(horizon_estimate_bytes(scene, &request), bytes, 5 * bytes);
        horizon_free(&horizon);
        scene_close(scene);
        context_cache_close();
    }
}

TEST(frames_share_the_chunks_that_they_have_in_common)
{
    Scene *scene = prepared("{\"preset\": \"hills\", \"view_distance\": 200, \"scroll\": true, \"scroll_speed\": 64}");
    Horizon first = horizon_from(scene, 0, vec3(0, 90, 0));
    uint64_t cold = builds();

    // The window has moved, and the eye has stayed in the world.
    Horizon same = horizon_from(scene, 1, vec3(0, 90, 64));
    assert_int_equal(builds(), cold);
    assert_int_equal(same.count, first.count);
    assert_ptr_equal(same.meshes[0].positions, first.meshes[0].positions);
    assert_true(same.meshes[0].origin.z == first.meshes[0].origin.z + 64);

    Horizon further = horizon_from(scene, 0, vec3(6, 90, 0));
    assert_in_range(builds() - cold, 1, cold / 4);
    horizon_free(&first);
    horizon_free(&same);
    horizon_free(&further);
    scene_close(scene);
    context_cache_close();
}

static bool open_cold(void *scene, Error *err)
{
    Horizon horizon;
    bool opened = horizon_open(scene, &(FrameRequest){0}, vec3(16, 48, 16), &horizon, err);
    horizon_free(&horizon);
    context_cache_close();
    return opened;
}

TEST(opening_survives_each_failed_allocation)
{
    Scene *scene = prepared("{\"view_distance\": 1, \"field\": {\"op\": \"plane\", \"point\": [0, 48.5, 0]}}");
    assert_survives_each_failed_allocation(open_cold, scene);
    scene_close(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chunks_surround_the_eye_and_fit_their_estimate),
        cmocka_unit_test(the_estimate_allows_for_caves_and_for_a_world_with_no_top),
        cmocka_unit_test(frames_share_the_chunks_that_they_have_in_common),
        cmocka_unit_test(opening_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
