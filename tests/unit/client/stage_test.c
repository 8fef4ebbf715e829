// Ray tests, the stage that holds what they are cast at, and walking on it.

#include "base/hash.h"
#include "client/view/pilot.h"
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

static void stage_ground(Stage *stage, Payload payload, Height *height, Vec3 origin)
{
    static uint32_t sequence;
    Event event = {.header = {payload, .sequence = ++sequence, .origin = {origin.x, origin.y, origin.z}},
                   .mesh = ground(height, origin)};
    assert_succeeds(stage_add(stage, &event, &err));
}

static void commit(Stage *stage, const char *drop)
{
    cJSON *list = cJSON_Parse(drop);
    assert_succeeds(stage_commit(stage, list, &err));
    cJSON_Delete(list);
}

static Stage stage_of(Height *height, Vec3 origin)
{
    Stage stage = {0};
    stage_ground(&stage, PAYLOAD_PLAIN, height, origin);
    commit(&stage, "[]");
    return stage;
}

// 0 where there is none.
static double height_shown(const Stage *stage, double x)
{
    Hit hit = stage_hit(stage, (Ray){vec3(x, 100, 8), DOWN}, INFINITY);
    return hit.found ? 100 - hit.distance : 0;
}

TEST(a_ray_aimed_at_a_point_of_the_surface_hits_there)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 400; round++) {
        Vec3 origin = vec3_all(round % 2 ? FAR : 0);
        Stage stage = stage_of(slope, origin);
        // Halves of a cell fall on corners, edges and diagonals, where a ray could slip through.
        double x = floor(random_between(&random, 0, 65)) / 2, z = floor(random_between(&random, 0, 65)) / 2;
        double side = round % 4 < 2 ? 1 : -1;
        Vec3 back = vec3_floor(vec3(random_between(&random, -20, 20), 30 * side, random_between(&random, -20, 20)));
        Ray ray = {vec3_add(origin, vec3_add(vec3(x, slope(x), z), back)), vec3_normalize(vec3_scale(back, -1))};

        Hit hit = stage_hit(&stage, ray, INFINITY);
        assert_true(hit.found);
        assert_true(fabs(hit.distance - vec3_length(back)) < 1e-9);
        assert_int_equal(hit.from_inside, side < 0);
        assert_false(stage_hit(&stage, ray, 0.99 * hit.distance).found);
        ray.direction = vec3_scale(ray.direction, -1);
        assert_false(stage_hit(&stage, ray, INFINITY).found);
        stage_free(&stage);
    }
}

TEST(the_nearest_of_several_surfaces_is_hit)
{
    Stage stage = stage_of(slope, vec3(0, 32, 0));
    stage_ground(&stage, PAYLOAD_PLAIN, slope, vec3(0, 0, 0));
    stage_ground(&stage, PAYLOAD_PLAIN, slope, vec3(0, 64, 0));
    commit(&stage, "[]");
    assert_float_equal(height_shown(&stage, 4), 68, 1e-6);
    assert_float_equal(stage_hit(&stage, (Ray){vec3(4, 0, 8), vec3(0, 1, 0)}, INFINITY).distance, 4, 1e-6);
    assert_true(height_shown(&stage, 32.001) == 0);
    stage_free(&stage);
}

TEST(nothing_changes_before_a_commit)
{
    size_t before = mem_in_use();
    Stage stage = stage_of(slope, vec3_all(0));
    stage_ground(&stage, PAYLOAD_PLAIN, cliff, vec3_all(0));
    stage_ground(&stage, PAYLOAD_PLAIN, slope, vec3(-32, 0, 0));
    assert_float_equal(height_shown(&stage, 24), 9, 1e-6);
    assert_true(height_shown(&stage, -8) == 0);

    commit(&stage, "[[0, 0, 0, 0], [3, 0, 0, 0]]");
    assert_int_equal(stage.shown.count, 2);
    assert_float_equal(height_shown(&stage, 24), 15, 1e-6);

    stage_ground(&stage, PAYLOAD_VERTICES, slope, vec3_all(0));
    commit(&stage, "[[0, -32, 0, 0]]");
    assert_int_equal(stage.triangle_count, 2 * CHUNK_CELLS * CHUNK_CELLS);
    assert_float_equal(height_shown(&stage, 24), 9, 1e-6);

    stage_ground(&stage, PAYLOAD_PLAIN, slope, vec3(32, 0, 0));
    stage_start_over(&stage);
    assert_int_equal(stage.shown.count, 1);
    commit(&stage, "[]");
    assert_int_equal(stage.shown.count, 0);
    stage_free(&stage);
    assert_int_equal(mem_in_use(), before);
}

// Faces +x.
static Pilot pilot_at(double x, double y)
{
    return pilot_from_camera((Camera){vec3(x, y, 8), vec3(x + 1, y, 8), vec3(0, 1, 0), 45}, 1);
}

TEST(a_walker_follows_the_ground_at_any_frame_rate)
{
    Stage stage = stage_of(slope, vec3_all(FAR));
    for (int frames = 4; frames <= 256; frames *= 8) {
        Pilot pilot = pilot_at(2, frames == 4 ? -20 : 50); // Buried, or in the air.
        pilot_land(&pilot, &stage, vec3_all(FAR));
        assert_float_equal(pilot.eye.y, slope(2) + PILOT_HEIGHT, 1e-2);
        for (int i = 0; i < frames; i++)
            pilot_walk(&pilot, vec3(0, 0, 1), 1.0 / frames, &stage, vec3_all(FAR));
        assert_float_equal(pilot.eye.x, 12, 1e-4);
        assert_float_equal(pilot.eye.y, slope(12) + PILOT_HEIGHT, 1e-2);
    }
    stage_free(&stage);
}

TEST(a_wall_stops_a_walker_and_a_jump_comes_down)
{
    Stage stage = stage_of(cliff, vec3_all(0));
    Pilot pilot = pilot_at(15, 3 + PILOT_HEIGHT);
    pilot_walk(&pilot, vec3(0, 0, 1), 2, &stage, vec3_all(0));
    assert_true(pilot.eye.x > 18 && pilot.eye.x < 19);

    pilot_walk(&pilot, vec3(0, 1, 0), 0.4, &stage, vec3_all(0));
    assert_true(pilot.eye.y > 5 + PILOT_HEIGHT);
    pilot_walk(&pilot, vec3_all(0), 1, &stage, vec3_all(0));
    assert_float_equal(pilot.eye.y, 3 + PILOT_HEIGHT, 1e-2);
    stage_free(&stage);
}

TEST(a_walker_falls_off_a_cliff_but_not_out_of_the_world)
{
    Stage stage = stage_of(cliff, vec3_all(0));
    Pilot pilot = pilot_at(22, 15 + PILOT_HEIGHT);
    pilot_walk(&pilot, vec3(0, 0, -1), 0.5, &stage, vec3_all(0));
    assert_true(pilot.eye.y > 10 && pilot.rising < 0);
    pilot_walk(&pilot, vec3(0, 0, -1), 5, &stage, vec3_all(0));
    assert_true(pilot.eye.x < -20);
    assert_float_equal(pilot.eye.y, 3 + PILOT_HEIGHT, 1e-2);
    stage_free(&stage);
}

TEST(orbiting_keeps_the_target_whichever_way_is_up)
{
    for (int axis = 0; axis < 3; axis++) {
        Camera camera = {vec3(3, 4, 5), vec3(1, 1, -1), vec3_all(0), 45};
        camera.up.at[axis] = 2;
        Pilot pilot = pilot_from_camera(camera, 1);
        pilot_orbit(&pilot, 1, 0);
        assert_float_equal(pilot.eye.at[axis], camera.eye.at[axis], 1e-6);
        assert_true(vec3_length(vec3_sub(pilot.eye, camera.eye)) > 1);
        pilot_zoom(&pilot, 0.5);
        assert_true(vec3_length(vec3_sub(pilot_camera(&pilot).target, camera.target)) < 1e-9);
        assert_float_equal(vec3_length(vec3_sub(pilot.eye, camera.target)), 3.5, 1e-6);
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
