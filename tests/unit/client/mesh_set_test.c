// Ray tests, the mesh set that holds what they are cast at, and walking on it.

#include "base/hash.h"
#include "client/view/camera_controller.h"
#include "tests/unit/support/check.h"

#define FAR 1099511627776.0
#define DOWN vec3(0, -1, 0)
enum { SIDE = CHUNK_CELLS + 1 };

typedef double Height(double x);

static double slope(double x)
{
    return 3 + x / 4;
}

static double cliff(double x)
{
    return x < 20 ? 3 : 15;
}

// Ground over one chunk, with x counted from the chunk's own corner.
static Mesh ground(Height *height, Vec3 origin)
{
    Mesh mesh;
    assert_succeeds(mesh_alloc(SIDE * SIDE, 2 * CHUNK_CELLS * CHUNK_CELLS, &mesh, &err));
    mesh.origin = origin;
    uint32_t *index = mesh.indices;
    for (uint32_t at = 0; at < SIDE * SIDE; at++) {
        uint32_t x = at % SIDE, z = at / SIDE;
        vec3_store(mesh.positions + 3 * at, vec3(x, height(x), z));
        if (x < CHUNK_CELLS && z < CHUNK_CELLS)
            index =
                mempcpy(index, (uint32_t[]){at, at + SIDE, at + 1, at + 1, at + SIDE, at + SIDE + 1}, 6 * sizeof at);
    }
    return mesh;
}

static void add_ground(MeshSet *set, Payload payload, Height *height, Vec3 origin)
{
    static uint32_t sequence;
    StreamEvent event = {.header = {payload, .sequence = ++sequence, .origin = {origin.x, origin.y, origin.z}},
                         .mesh = ground(height, origin)};
    assert_succeeds(mesh_set_add(set, &event, &err));
}

static void commit(MeshSet *set, const char *drop)
{
    cJSON *list = cJSON_Parse(drop);
    assert_succeeds(mesh_set_commit(set, list, &err));
    cJSON_Delete(list);
}

static MeshSet set_of(Height *height, Vec3 origin)
{
    MeshSet set = {0};
    add_ground(&set, PAYLOAD_PLAIN, height, origin);
    commit(&set, "[]");
    return set;
}

// 0 where there is none.
static double height_shown(const MeshSet *set, double x)
{
    RayHit hit = mesh_set_hit(set, (PickRay){vec3(x, 100, 8), DOWN}, INFINITY);
    return hit.found ? 100 - hit.distance : 0;
}

TEST(a_ray_aimed_at_a_point_of_the_surface_hits_there)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 400; round++) {
        Vec3 origin = vec3_all(round % 2 ? FAR : 0);
        MeshSet set = set_of(slope, origin);
        // Halves of a cell fall on corners, edges and diagonals, where a ray could slip through.
        double x = floor(random_between(&random, 0, 65)) / 2, z = floor(random_between(&random, 0, 65)) / 2;
        double side = round % 4 < 2 ? 1 : -1;
        Vec3 back = vec3_floor(vec3(random_between(&random, -20, 20), 30 * side, random_between(&random, -20, 20)));
        PickRay ray = {vec3_add(origin, vec3_add(vec3(x, slope(x), z), back)), vec3_normalize(vec3_scale(back, -1))};

        RayHit hit = mesh_set_hit(&set, ray, INFINITY);
        assert_true(hit.found);
        assert_true(fabs(hit.distance - vec3_length(back)) < 1e-9);
        assert_int_equal(hit.from_inside, side < 0);
        assert_false(mesh_set_hit(&set, ray, 0.99 * hit.distance).found);
        ray.direction = vec3_scale(ray.direction, -1);
        assert_false(mesh_set_hit(&set, ray, INFINITY).found);
        mesh_set_free(&set);
    }
}

TEST(the_nearest_of_several_surfaces_is_hit)
{
    MeshSet set = set_of(slope, vec3(0, 32, 0));
    add_ground(&set, PAYLOAD_PLAIN, slope, vec3(0, 0, 0));
    add_ground(&set, PAYLOAD_PLAIN, slope, vec3(0, 64, 0));
    commit(&set, "[]");
    assert_float_equal(height_shown(&set, 4), 68, 1e-6);
    assert_float_equal(mesh_set_hit(&set, (PickRay){vec3(4, 0, 8), vec3(0, 1, 0)}, INFINITY).distance, 4, 1e-6);
    assert_true(height_shown(&set, 32.001) == 0);
    mesh_set_free(&set);
}

TEST(nothing_changes_before_a_commit)
{
    size_t before = mem_in_use();
    MeshSet set = set_of(slope, vec3_all(0));
    add_ground(&set, PAYLOAD_PLAIN, cliff, vec3_all(0));
    add_ground(&set, PAYLOAD_PLAIN, slope, vec3(-32, 0, 0));
    assert_float_equal(height_shown(&set, 24), 9, 1e-6);
    assert_true(height_shown(&set, -8) == 0);

    commit(&set, "[[0, 0, 0, 0], [3, 0, 0, 0]]");
    assert_int_equal(set.shown.count, 2);
    assert_float_equal(height_shown(&set, 24), 15, 1e-6);

    add_ground(&set, PAYLOAD_VERTICES, slope, vec3_all(0));
    commit(&set, "[[0, -32, 0, 0]]");
    assert_int_equal(set.triangle_count, 2 * CHUNK_CELLS * CHUNK_CELLS);
    assert_float_equal(height_shown(&set, 24), 9, 1e-6);

    add_ground(&set, PAYLOAD_PLAIN, slope, vec3(32, 0, 0));
    mesh_set_start_over(&set);
    assert_int_equal(set.shown.count, 1);
    commit(&set, "[]");
    assert_int_equal(set.shown.count, 0);
    mesh_set_free(&set);
    assert_int_equal(mem_in_use(), before);
}

// Faces +x.
static CameraController controller_at(double x, double y)
{
    return controller_from_camera((Camera){vec3(x, y, 8), vec3(x + 1, y, 8), vec3(0, 1, 0), .fov = 45}, 1);
}

TEST(a_walker_follows_the_ground_at_any_frame_rate)
{
    MeshSet set = set_of(slope, vec3_all(FAR));
    for (int frames = 4; frames <= 256; frames *= 8) {
        CameraController controller = controller_at(2, frames == 4 ? -20 : 50); // Buried, or in the air.
        controller_land(&controller, &set, vec3_all(FAR));
        assert_float_equal(controller.eye.y, slope(2) + EYE_HEIGHT, 1e-2);
        for (int i = 0; i < frames; i++)
            controller_walk(&controller, vec3(0, 0, 1), 1.0 / frames, &set, vec3_all(FAR));
        assert_float_equal(controller.eye.x, 12, 1e-4);
        assert_float_equal(controller.eye.y, slope(12) + EYE_HEIGHT, 1e-2);
    }
    mesh_set_free(&set);
}

TEST(a_wall_stops_a_walker_and_a_jump_comes_down)
{
    MeshSet set = set_of(cliff, vec3_all(0));
    CameraController controller = controller_at(15, 3 + EYE_HEIGHT);
    controller_walk(&controller, vec3(0, 0, 1), 2, &set, vec3_all(0));
    assert_true(controller.eye.x > 18 && controller.eye.x < 19);

    controller_walk(&controller, vec3(0, 1, 0), 0.4, &set, vec3_all(0));
    assert_true(controller.eye.y > 5 + EYE_HEIGHT);
    controller_walk(&controller, vec3_all(0), 1, &set, vec3_all(0));
    assert_float_equal(controller.eye.y, 3 + EYE_HEIGHT, 1e-2);
    mesh_set_free(&set);
}

TEST(a_walker_falls_off_a_cliff_but_not_out_of_the_world)
{
    MeshSet set = set_of(cliff, vec3_all(0));
    CameraController controller = controller_at(22, 15 + EYE_HEIGHT);
    controller_walk(&controller, vec3(0, 0, -1), 0.5, &set, vec3_all(0));
    assert_true(controller.eye.y > 10 && controller.vertical_speed < 0);
    controller_walk(&controller, vec3(0, 0, -1), 5, &set, vec3_all(0));
    assert_true(controller.eye.x < -20);
    assert_float_equal(controller.eye.y, 3 + EYE_HEIGHT, 1e-2);
    mesh_set_free(&set);
}

TEST(orbiting_keeps_the_target_whichever_way_is_up)
{
    for (int axis = 0; axis < 3; axis++) {
        Camera camera = {vec3(3, 4, 5), vec3(1, 1, -1), vec3_all(0), .fov = 45};
        camera.up.at[axis] = 2;
        CameraController controller = controller_from_camera(camera, 1);
        controller_orbit(&controller, 1, 0);
        assert_float_equal(controller.eye.at[axis], camera.eye.at[axis], 1e-6);
        assert_true(vec3_length(vec3_sub(controller.eye, camera.eye)) > 1);
        controller_zoom(&controller, 0.5);
        assert_true(vec3_length(vec3_sub(controller_camera(&controller).target, camera.target)) < 1e-9);
        assert_float_equal(vec3_length(vec3_sub(controller.eye, camera.target)), 3.5, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ray_aimed_at_a_point_of_the_surface_hits_there),
        cmocka_unit_test(the_nearest_of_several_surfaces_is_hit),
        cmocka_unit_test(nothing_changes_before_a_commit),
        cmocka_unit_test(a_walker_follows_the_ground_at_any_frame_rate),
        cmocka_unit_test(a_wall_stops_a_walker_and_a_jump_comes_down),
        cmocka_unit_test(a_walker_falls_off_a_cliff_but_not_out_of_the_world),
        cmocka_unit_test(orbiting_keeps_the_target_whichever_way_is_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
