#include "geometry/occlusion.h"

#include <stdlib.h>

#include "base/hash.h"
#include "tests/unit/support/check.h"

#define RADIUS 0.25

// A square floor from -1 to 1, and on its middle a ball. Each is a grid of `side` by `side` vertices.
static Mesh ball_on_floor(size_t side, Vec3 up, double scale)
{
    Vec3 right = vec3_normalize(vec3_cross(up, vec3(0, 0, 1))), ahead = vec3_cross(right, up);
    Mesh mesh;
    assert_succeeds(mesh_alloc(2 * side * side, 4 * (side - 1) * (side - 1), &mesh, &err));
    uint32_t *corner = mesh.indices;
    for (size_t vertex = 0; vertex < mesh.vertex_count; vertex++) {
        size_t column = vertex % side, row = vertex / side % side;
        double u = 2.0 * (double)column / (double)(side - 1) - 1, v = 2.0 * (double)row / (double)(side - 1) - 1;
        Vec3 place = vec3_add_scaled(vec3_scale(right, u), ahead, v), normal = up;
        if (vertex >= side * side) {
            Vec3 out = vec3_add_scaled(vec3_scale(right, cos(M_PI * u)), ahead, sin(M_PI * u));
            normal = vec3_add_scaled(vec3_scale(out, cos(M_PI_2 * v)), up, sin(M_PI_2 * v));
            place = vec3_scale(vec3_add(normal, up), RADIUS);
        }
        vec3_store(mesh.positions + 3 * vertex, vec3_scale(place, scale));
        vec3_store(mesh.normals + 3 * vertex, normal);
        const size_t quad[] = {0, side, 1, 1, side, side + 1};
        for (size_t i = 0; i < COUNT_OF(quad) && column + 1 < side && row + 1 < side; i++)
            *corner++ = (uint32_t)(vertex + quad[i]);
    }
    return mesh;
}

static const uint8_t *occluded(Mesh *mesh)
{
    assert_succeeds(mesh_occlude(mesh, mesh_bounds(mesh), &err));
    return mesh_attribute(mesh, &attribute_occlusion);
}

// A ball hides cos θ · (radius / distance)² of the light that falls on a point.
TEST(a_ball_shades_the_floor_as_its_form_factor_says_at_any_slant_and_density)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 6; round++) {
        size_t side = round % 2 ? 201 : 41;
        Vec3 up = vec3_normalize(
            vec3(round ? random_between(&random, -1, 1) : 0, 1, round ? random_between(&random, -1, 1) : 0));
        Mesh mesh = ball_on_floor(side, up, 1);
        const uint8_t *occlusion = occluded(&mesh);
        double error = 0, count = 0;
        for (size_t vertex = 0; vertex < side * side; vertex++) {
            double away = vec3_length(vec3_load(mesh.positions + 3 * vertex));
            double expected = pow(RADIUS / hypot(RADIUS, away), 3), found = occlusion[vertex] / 255.0;
            assert_true(away < 3 * RADIUS || found < 0.1);
            assert_true(away > RADIUS / 3 || found > 0.5);
            error += away < 2 * RADIUS ? fabs(found - expected) : 0;
            count += away < 2 * RADIUS;
        }
        assert_true(error / count < 0.15);
        assert_in_range(occlusion[mesh.vertex_count - 1], 0, 12); // The ball's top.
        mesh_free(&mesh);
    }
}

TEST(scale_and_origin_make_no_difference)
{
    Mesh unit = ball_on_floor(30, vec3(0, 1, 0), 1);
    const uint8_t *expected = occluded(&unit);
    for (int power = -60; power <= 60; power += 40) {
        Mesh mesh = ball_on_floor(30, vec3(0, 1, 0), ldexp(1, power));
        mesh.origin = vec3_all(power > 0 ? ldexp(1, power + 20) : 0);
        const uint8_t *found = occluded(&mesh);
        for (size_t vertex = 0; vertex < mesh.vertex_count; vertex++)
            assert_in_range(abs(found[vertex] - expected[vertex]), 0, 3);
        mesh_free(&mesh);
    }
    mesh_free(&unit);
}

TEST(long_triangles_are_not_stained)
{
    Mesh mesh = ball_on_floor(3, vec3(0, 1, 0), 1);
    assert_int_equal(occluded(&mesh)[4], 0); // Right under the ball.
    mesh_free(&mesh);
}

TEST(any_subject_and_stray_vertices_are_safe)
{
    const Box subjects[] = {BOX_EMPTY,
                            {vec3_all(0), vec3_all(0)},
                            {vec3_all(0), vec3(1, 0, 0)},
                            {vec3_all(0), vec3_all(1e-300)},
                            {vec3_all(-1e300), vec3_all(1e300)},
                            {vec3_all(-1), vec3(1, -0.99, 1)}};
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        Mesh mesh = ball_on_floor(9, vec3(0, 1, 0), 1);
        mesh.positions[0] = 3e38f;
        assert_succeeds(mesh_occlude(&mesh, subjects[i], &err));
        assert_int_equal(mesh_attribute(&mesh, &attribute_occlusion) != NULL, i >= 2);
        mesh_free(&mesh);
    }
}

static bool occlude_copy(void *mesh, Error *err)
{
    Mesh copy = mesh_share(mesh);
    bool done = mesh_occlude(&copy, mesh_bounds(&copy), err);
    mesh_free(&copy);
    return done;
}

TEST(a_failed_allocation_leaks_nothing)
{
    Mesh mesh = ball_on_floor(9, vec3(0, 1, 0), 1);
    assert_survives_each_failed_allocation(occlude_copy, &mesh);
    mesh_free(&mesh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ball_shades_the_floor_as_its_form_factor_says_at_any_slant_and_density),
        cmocka_unit_test(scale_and_origin_make_no_difference),
        cmocka_unit_test(long_triangles_are_not_stained),
        cmocka_unit_test(any_subject_and_stray_vertices_are_safe),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
