#include "geometry/mesher/march.h"

#include "base/compute.h"
#include "base/hash.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

static Grid grid_of_size(int x, int y, int z, bool apron)
{
    Grid grid;
    assert_succeeds(grid_alloc((int[]){x, y, z}, apron, &grid, &err));
    return grid;
}

// Whole numbers from -2 to 2, so that a fifth of the samples tie with level 0.
static Grid random_grid(Random *random, int longest)
{
    int sizes[3];
    for (int axis = 0; axis < 3; axis++)
        sizes[axis] = (int)random_between(random, 1, axis ? 12 : longest);
    Grid grid = grid_of_size(sizes[0], sizes[1], sizes[2], random_bits(random) & 1);
    for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++)
        grid.values[i] = (float)floor(random_between(random, -2, 3));
    *grid_at(&grid, 0, 0, 0) = 1;
    return grid;
}

static const Vec3 BALL_CENTRE = {{20.3, 19.6, 21.1}};
#define BALL_RADIUS 15.0

static Grid ball_grid(void)
{
    Grid grid = grid_of_size(41, 42, 43, false);
    for (int z = 0; z < 43; z++) {
        for (int y = 0; y < 42; y++) {
            for (int x = 0; x < 41; x++)
                *grid_at(&grid, x, y, z) = (float)(BALL_RADIUS - vec3_length(vec3_sub(vec3(x, y, z), BALL_CENTRE)));
        }
    }
    return grid;
}

static Mesh marched(const Grid *grid, bool closed)
{
    Mesh mesh;
    assert_succeeds(march_grid(grid, (Isosurface){0, .closed = closed}, &mesh, &err));
    return mesh;
}

TEST(every_pair_of_neighbouring_cells_is_closed_and_manifold)
{
    compute_set_threads(1);
    for (int axis = 0; axis < 3; axis++) {
        Grid grid = grid_of_size(2 + (axis == 0), 2 + (axis == 1), 2 + (axis == 2), false);
        for (unsigned signs = 1; signs < 1 << 12; signs++) {
            for (int i = 0; i < 12; i++)
                grid.values[i] = signs >> i & 1 ? 1 : -1;
            Mesh mesh = marched(&grid, true);
            assert_mesh_closed(&mesh);
            assert_true(mesh_measure_volume(&mesh) > 0);
            mesh_free(&mesh);
        }
        grid_free(&grid);
    }
}

TEST(random_grids_with_ties_close_and_give_the_same_bytes_however_they_run)
{
    Random random = {.seed = 1};
    bool had_avx2 = simd_use_avx2;
    for (int round = 0; round < 150; round++) {
        Grid grid = random_grid(&random, 140);
        compute_set_threads(1);
        Mesh reference = marched(&grid, true);
        assert_mesh_closed(&reference);

        compute_set_threads(round % 2 ? 2 : 7);
        simd_use_avx2 = had_avx2 && round % 3;
        Mesh other = marched(&grid, true);
        simd_use_avx2 = had_avx2;
        assert_meshes_equal(&reference, &other);
        mesh_free(&reference);
        mesh_free(&other);
        grid_free(&grid);
    }
}

TEST(an_open_mesh_has_one_vertex_for_each_crossed_edge)
{
    Random random = {.seed = 2};
    for (int round = 0; round < 60; round++) {
        Grid grid = random_grid(&random, 140);
        const int *n = grid.samples;
        uint32_t crossed = 0;
        for (int i = 0; i < n[0] * n[1] * n[2]; i++) {
            int at[] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
            const float *value = grid_at(&grid, at[0], at[1], at[2]);
            for (int axis = 0; axis < 3; axis++)
                crossed += at[axis] + 1 < n[axis] && (*value > 0) != (value[grid_stride(&grid, axis)] > 0);
        }
        Mesh mesh = marched(&grid, false);
        assert_int_equal(mesh.vertex_count, MIN(n[0], MIN(n[1], n[2])) > 1 ? crossed : 0);
        MeshFaults faults = mesh_faults(&mesh);
        assert_int_equal(
            faults.non_manifold_edges + faults.flat_triangles + faults.unused_vertices + faults.bad_normals, 0);
        mesh_free(&mesh);
        grid_free(&grid);
    }
}

TEST(a_ball_has_the_right_shape_and_normals)
{
    Grid grid = ball_grid();
    Mesh mesh = marched(&grid, false);
    assert_mesh_closed(&mesh);
    assert_true(fabs(mesh_measure_area(&mesh) / (4 * M_PI * pow(BALL_RADIUS, 2)) - 1) < 0.003);
    assert_true(fabs(mesh_measure_volume(&mesh) / (4 * M_PI / 3 * pow(BALL_RADIUS, 3)) - 1) < 0.005);
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        Vec3 outward = vec3_sub(vec3_load(&mesh.positions[3 * i]), BALL_CENTRE);
        assert_true(fabs(vec3_length(outward) - BALL_RADIUS) < 0.015);
        assert_true(vec3_dot(vec3_normalize(outward), vec3_load(&mesh.normals[3 * i])) > 0.99999);
    }
    mesh_free(&mesh);
    grid_free(&grid);
}

TEST(mirrored_and_sheared_axes_keep_faces_and_normals_outward)
{
    Grid grid = ball_grid();
    Mesh upright = marched(&grid, false);
    grid.axes[0] = vec3(-2, 0.5, 0);
    grid.origin = vec3(1e7, 0, 0);
    Mesh mesh = marched(&grid, false);
    assert_true(fabs(mesh_measure_volume(&mesh) / mesh_measure_volume(&upright) - 2) < 1e-5);
    assert_true(fabs(box_centre(mesh_bounds(&mesh)).x - (1e7 - 2 * BALL_CENTRE.x)) < 0.1);
    for (const uint32_t *corner = mesh.indices; corner < mesh.indices + 3 * mesh.triangle_count; corner += 3) {
        Vec3 a = vec3_load(&mesh.positions[3 * corner[0]]), b = vec3_load(&mesh.positions[3 * corner[1]]);
        Vec3 face = vec3_cross(vec3_sub(b, a), vec3_sub(vec3_load(&mesh.positions[3 * corner[2]]), a));
        if (vec3_length(face) > 0.2)
            assert_true(vec3_dot(vec3_normalize(face), vec3_load(&mesh.normals[3 * corner[0]])) > 0.98);
    }
    mesh_free(&upright);
    mesh_free(&mesh);
    grid_free(&grid);
}

TEST(a_slope_has_its_normal_at_the_border_too)
{
    Grid grid = grid_of_size(9, 9, 9, false);
    for (int i = 0; i < 9 * 9 * 9; i++) {
        int x = i % 9, y = i / 9 % 9, z = i / 81;
        grid.values[i] = (float)(20.5 - x - 2 * y - 3 * z);
    }
    Mesh mesh = marched(&grid, false);
    assert_true(mesh.vertex_count > 0);
    for (size_t i = 0; i < mesh.vertex_count; i++)
        assert_true(vec3_dot(vec3_normalize(vec3(1, 2, 3)), vec3_load(&mesh.normals[3 * i])) > 0.999999);
    mesh_free(&mesh);
    grid_free(&grid);
}

TEST(the_largest_floats_still_give_a_sound_mesh)
{
    Random random = {.seed = 3};
    Grid grid = random_grid(&random, 30);
    for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++)
        grid.values[i] *= i % 2 ? 1.7e38f : 1e-42f;
    Mesh mesh = marched(&grid, true);
    assert_mesh_closed(&mesh);
    mesh_free(&mesh);
    grid_free(&grid);
}

static bool march_and_free(void *grid, Error *err)
{
    Mesh mesh;
    bool made = march_grid(grid, (Isosurface){0, .closed = true}, &mesh, err);
    mesh_free(&mesh);
    return made;
}

TEST(a_failed_allocation_leaks_nothing)
{
    compute_set_threads(1);
    Grid grid = ball_grid();
    assert_survives_each_failed_allocation(march_and_free, &grid);
    grid_free(&grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_neighbouring_cells_is_closed_and_manifold),
        cmocka_unit_test(random_grids_with_ties_close_and_give_the_same_bytes_however_they_run),
        cmocka_unit_test(an_open_mesh_has_one_vertex_for_each_crossed_edge),
        cmocka_unit_test(a_ball_has_the_right_shape_and_normals),
        cmocka_unit_test(mirrored_and_sheared_axes_keep_faces_and_normals_outward),
        cmocka_unit_test(a_slope_has_its_normal_at_the_border_too),
        cmocka_unit_test(the_largest_floats_still_give_a_sound_mesh),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
