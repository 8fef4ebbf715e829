#include "kinds/terrain.h"
#include "pipeline/run.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/with_renderer.h"

static int meshes_made;

static bool count_and_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    meshes_made++;
    return terrain_kind.mesh(scene, request, out, err);
}

static int meshes_in_orbit(bool scrolls)
{
    Kind counting = terrain_kind;
    counting.mesh = count_and_mesh;
    cJSON *params = cJSON_Parse("{\"size\": 16, \"orbit\": 90, \"fps\": 1, \"width\": 16, \"height\": 16}");
    params = json_with_bool(params, "scroll", scrolls);
    Buffer film = {0};
    meshes_made = 0;
    assert_succeeds(
        run_request((AssetSource){0}, &counting, params, format_find("apng", &err), &film, &(Stats){0}, &err));
    buffer_free(&film);
    cJSON_Delete(params);
    return meshes_made;
}

TEST(a_moving_camera_meshes_a_still_surface_once)
{
    assert_int_equal(meshes_in_orbit(false), 1);
    assert_int_equal(meshes_in_orbit(true), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_moving_camera_meshes_a_still_surface_once)};
    return cmocka_run_group_tests(tests, start_renderer, stop_renderer);
}
