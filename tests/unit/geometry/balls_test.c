#include "geometry/balls/balls.h"

#include "base/compute.h"
#include "geometry/balls/spacing.h"
#include "geometry/mesher/march.h"
#include "tests/unit/support/ball_oracle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

static Mesh mesh_of(const Balls *balls, double cell_size)
{
    Mesh mesh;
    assert_succeeds(balls_mesh(balls, (BallMeshing){.cell_size = cell_size}, &mesh, &(size_t){0}, &err));
    return mesh;
}

static Mesh refined_mesh_of(const Balls *balls, double cell_size)
{
    Mesh mesh;
    size_t lost;
    assert_succeeds(
        balls_mesh(balls, (BallMeshing){.cell_size = cell_size, .most_detail = BALLS_MOST_DETAIL}, &mesh, &lost, &err));
    assert_int_equal(lost, 0);
    return mesh;
}

// With the default field. It borrows the arrays.
static Balls balls_at(size_t count, float *positions, float *radii)
{
    return (Balls){{.count = count, .positions = positions, .radii = radii}, NULL, 0, 2, 0.421875F, 3};
}

// Closed as it is, and with no two vertices in one place.
static void assert_mesh_sound(const Mesh *mesh)
{
    assert_mesh_closed(mesh);
    Mesh welded = mesh_weld_exactly(mesh, 1);
    assert_int_equal(welded.vertex_count, mesh->vertex_count);
    mesh_free(&welded);
}

// Of triangles that cross the ray from `point` along +x: those that face along it, less those that face back.
static int winding_number(const Mesh *mesh, Vec3 point)
{
    int winding = 0;
    for (const uint32_t *corners = mesh->indices; corners < mesh->indices + 3 * mesh->triangle_count; corners += 3) {
        Vec3 to[3];
        for (int i = 0; i < 3; i++)
            to[i] = vec3_sub(vec3_load(mesh->positions + 3 * corners[i]), point);
        double a = vec3_cross(to[1], to[2]).x, b = vec3_cross(to[2], to[0]).x, c = vec3_cross(to[0], to[1]).x;
        int facing = (a > 0 && b > 0 && c > 0) - (a < 0 && b < 0 && c < 0);
        winding += facing * (a * to[0].x + b * to[1].x + c * to[2].x) > 0 ? facing : 0;
    }
    return winding;
}

// Twice the number of pieces, where none has a handle.
static int euler_characteristic(const Mesh *mesh)
{
    return (int)mesh->vertex_count - (int)mesh->triangle_count / 2;
}

static Balls assorted(uint64_t seed)
{
    Balls balls = scatter_cube(120, 2, 0, seed);
    balls.falloff = 2 + (int)(seed % 2);
    scatter_radii(&balls, 0.1, 0.8);
    scatter_strengths(&balls, 0.2);
    scatter_colors(&balls);
    return balls;
}

TEST(a_lone_ball_is_a_sphere_of_its_radius)
{
    Balls balls = scatter_cube(1, 3, 1.5, 1);
    Mesh mesh = mesh_of(&balls, 0.05);
    assert_mesh_closed(&mesh);
    assert_float_equal(mesh_measure_volume(&mesh), 4 * M_PI / 3 * 1.5 * 1.5 * 1.5, 0.02);
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        Vec3 outward = vec3_sub(vec3_load(mesh.positions + 3 * i), vec3_load(balls.particles.positions));
        assert_true(vec3_dot(vec3_normalize(outward), vec3_load(mesh.normals + 3 * i)) > 0.9995);
    }
    assert_null(mesh_colors(&mesh));
    mesh_free(&mesh);
    scatter_free(&balls);
}

TEST(the_grid_is_the_field)
{
    Balls balls = assorted(1);
    Grid grid;
    assert_succeeds(balls_grid(&balls, 0.11, &grid, &err));
    Box reached = balls_bounds(&balls, balls.reach), covered = grid_bounds(&grid);
    assert_true(vec3_largest(vec3_max(vec3_sub(covered.low, reached.low), vec3_sub(reached.high, covered.high))) <= 0);
    for (int z = 0; z < grid.samples[2]; z++) {
        for (int y = 0; y < grid.samples[1]; y++) {
            for (int x = (y + z) % 3; x < grid.samples[0]; x += 3) {
                double expected = oracle_field(&balls, vec3_add_scaled(grid.origin, vec3(x, y, z), 0.11));
                assert_float_equal(*grid_at(&grid, x, y, z), expected, 2e-5);
            }
        }
    }
    grid_free(&grid);
    scatter_free(&balls);
}

TEST(welded_blocks_are_the_mesh_of_the_whole_grid)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        Balls balls = assorted(seed);
        double cell_size = 0.05 + 0.03 * (double)seed;
        Mesh sparse = mesh_of(&balls, cell_size), dense;
        Grid grid;
        assert_succeeds(balls_grid(&balls, cell_size, &grid, &err) &&
                        march_grid(&grid, (Isosurface){.level = balls.threshold}, &dense, &err));
        assert_mesh_closed(&sparse);
        assert_int_equal(sparse.vertex_count, dense.vertex_count);
        assert_int_equal(sparse.triangle_count, dense.triangle_count);
        assert_float_equal(mesh_measure_area(&sparse) / mesh_measure_area(&dense), 1, 1e-5);
        mesh_free(&sparse);
        mesh_free(&dense);
        grid_free(&grid);
        scatter_free(&balls);
    }
}

// With whole cells for centres and reaches, supports end exactly on the blocks' sides and corners.
TEST(balls_on_the_lattice_are_closed_wherever_blocks_meet)
{
    for (int place = -34; place <= 34; place++) {
        float at = (float)place;
        Balls balls = {{.count = 2, .positions = (float[]){at, at, at, at, 29, -at}}, NULL, 1, 2, 1e-6F, 2};
        Mesh mesh = mesh_of(&balls, 1);
        assert_mesh_closed(&mesh);
        mesh_free(&mesh);
    }
}

// A few large balls among many small ones: apart, melded, as bumps and as dents.
static Balls unequal(uint64_t seed, size_t count, double half_side)
{
    Balls balls = scatter_cube(count, half_side, 0, seed);
    balls.falloff = 2 + (int)(seed % 2);
    scatter_radii(&balls, 0.004, 0.1);
    for (size_t i = 0; i < count; i += 25)
        balls.particles.radii[i] += 0.4F;
    if (seed % 3 == 0)
        scatter_strengths(&balls, 0.3);
    if (seed % 4 == 0)
        scatter_colors(&balls);
    return balls;
}

TEST(refined_meshes_are_sound)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        Balls balls = seed < 12 ? unequal(seed, 300, 1) : unequal(seed, 6, 0.4);
        // Some lie so far out that floats are a hundredth of a cell apart.
        for (size_t i = 0; seed % 5 == 0 && i < 3 * balls.particles.count; i++)
            balls.particles.positions[i] += 2000;
        Mesh mesh;
        BallMeshing meshing = {.cell_size = seed % 2 ? 0.04 : 0.13, .most_detail = BALLS_MOST_DETAIL};
        assert_succeeds(balls_mesh(&balls, meshing, &mesh, &(size_t){0}, &err));
        assert_mesh_sound(&mesh);
        mesh_free(&mesh);
        scatter_free(&balls);
    }
}

TEST(a_small_ball_is_there_at_any_distance_from_a_large_one)
{
    // From a bump on the surface, through the large ball's reach, to empty space; and past several blocks' sides.
    for (int step = 0; step < 60; step++) {
        float distance = 1 + 0.03F * (float)step;
        Vec3 centre = vec3_scale(vec3_normalize(vec3(step % 3 ? 0.013 : -0.3, 1, step % 2 ? -0.004 : 0.2)), distance);
        float positions[6] = {0};
        vec3_store(positions + 3, centre);
        Balls balls = balls_at(2, positions, (float[]){1, 0.02F});
        Mesh mesh = refined_mesh_of(&balls, 0.08);
        assert_mesh_sound(&mesh);
        assert_int_equal(winding_number(&mesh, vec3_add_scaled(centre, centre, 0.015 / distance)), 1);
        assert_int_equal(winding_number(&mesh, vec3_add_scaled(centre, centre, 0.041 / distance)), 0);
        if (step != 1) // There the gap is about to open.
            assert_int_equal(euler_characteristic(&mesh), step ? 4 : 2);
        mesh_free(&mesh);
    }
}

TEST(a_small_ball_has_its_own_size_normals_and_colour)
{
    // The second lies on a sample, which alone would swell it to half a cell.
    Vec3 centres[] = {vec3(3.01, 0.02, -0.03), vec3(3, 0, 0)};
    for (size_t i = 0; i < COUNT_OF(centres); i++) {
        float positions[6] = {0};
        vec3_store(positions + 3, centres[i]);
        Color colors[] = {{255, 0, 0, 255}, {0, 40, 255, 255}};
        Balls balls = balls_at(2, positions, (float[]){1, 0.005F});
        balls.particles.colors = colors;
        Mesh mesh = refined_mesh_of(&balls, 0.125);
        size_t seen = 0;
        for (size_t vertex = 0; vertex < mesh.vertex_count; vertex++) {
            Vec3 outward = vec3_sub(vec3_load(mesh.positions + 3 * vertex), centres[i]);
            if (vec3_length(outward) > 1)
                continue;
            seen++;
            assert_float_equal(vec3_length(outward), 0.005, 0.0002);
            assert_true(vec3_dot(vec3_normalize(outward), vec3_load(mesh.normals + 3 * vertex)) > 0.99);
            assert_memory_equal(&mesh_colors(&mesh)[vertex], &colors[1], sizeof(Color));
        }
        assert_true(seen > 50);
        mesh_free(&mesh);
    }
}

TEST(a_small_negative_ball_makes_a_dent)
{
    Vec3 centre = vec3(0.03, 0.99, 0.04);
    Balls balls = balls_at(2, (float[]){0, 0, 0, 0.03F, 0.99F, 0.04F}, (float[]){1, 0.02F});
    balls.strengths = (float[]){1, -1};
    Mesh plain = mesh_of(&balls, 0.08), refined = refined_mesh_of(&balls, 0.08);
    assert_mesh_sound(&refined);
    assert_int_equal(winding_number(&plain, vec3_scale(centre, 0.99)), 1);
    assert_int_equal(winding_number(&refined, vec3_scale(centre, 0.99)), 0);
    mesh_free(&plain);
    mesh_free(&refined);
}

TEST(refining_changes_nothing_unless_a_small_ball_shows)
{
    // The small one is buried.
    Balls balls = balls_at(3, (float[]){0, 0, 0, 1, 1, 0, 0.31F, 0.2F, 0.1F}, (float[]){1, 0.3F, 0.02F});
    Mesh plain = mesh_of(&balls, 0.08), refined = refined_mesh_of(&balls, 0.08);
    assert_meshes_equal(&refined, &plain);
    mesh_free(&plain);
    mesh_free(&refined);
}

TEST(the_bytes_depend_on_neither_threads_nor_instruction_set)
{
    Balls balls = unequal(0, 300, 1);
    Mesh expected = refined_mesh_of(&balls, 0.06);
    int threads = compute_threads();
    bool had_avx2 = simd_use_avx2;
    for (int team = 1; team <= 7; team += 3) {
        compute_set_threads(team);
        simd_use_avx2 = had_avx2 && team != 4;
        Mesh mesh = refined_mesh_of(&balls, 0.06);
        assert_meshes_equal(&mesh, &expected);
        assert_memory_equal(mesh_colors(&mesh), mesh_colors(&expected), mesh.vertex_count * sizeof(Color));
        mesh_free(&mesh);
    }
    compute_set_threads(threads);
    simd_use_avx2 = had_avx2;
    mesh_free(&expected);
    scatter_free(&balls);
}

TEST(colours_blend_by_each_balls_share_of_the_field)
{
    Color colors[] = {{255, 0, 0, 255}, {0, 40, 255, 255}};
    Balls balls = {{.count = 2, .positions = (float[]){-1, 0, 0, 1, 0, 0}, .colors = colors}, NULL, 1, 2, 0.4F, 3};
    Balls left = balls;
    left.particles.count = 1;
    Mesh mesh = mesh_of(&balls, 0.04);
    assert_mesh_closed(&mesh);
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        Vec3 point = vec3_load(mesh.positions + 3 * i);
        double share = oracle_field(&left, point) / oracle_field(&balls, point);
        assert_float_equal(mesh_colors(&mesh)[i].red, 255 * share, 1.5);
        assert_float_equal(mesh_colors(&mesh)[i].green, 40 * (1 - share), 1.5);
        assert_float_equal(mesh_colors(&mesh)[i].blue, 255 * (1 - share), 1.5);
        assert_int_equal(mesh_colors(&mesh)[i].alpha, 255);
    }
    mesh_free(&mesh);
}

TEST(the_space_between_droplets_costs_no_memory)
{
    Balls balls = scatter_cube(20, 2000, 1, 4);
    mem_set_limit(mem_in_use() + 2 * MIB + (size_t)compute_threads() * MIB);
    Mesh mesh = mesh_of(&balls, 0.2);
    mem_set_limit(SIZE_MAX);
    assert_int_equal(mesh_faults(&mesh).open_edges, 0);
    assert_float_equal(mesh_measure_volume(&mesh) / (20 * 4 * M_PI / 3), 1, 0.05);
    mesh_free(&mesh);
    scatter_free(&balls);
}

TEST(a_far_ball_is_sound_or_refused)
{
    int refused = 0;
    for (int power = 4; power < 24; power++) {
        float far = 1.37F * (float)(1 << power);
        Balls balls = {{.count = 2, .positions = (float[]){0, 0, 0, far, -far, 0.7F * far}}, NULL, 1, 2, 0.421875F, 3};
        Mesh mesh;
        Error error;
        if (!balls_mesh(&balls, (BallMeshing){.cell_size = 0.11}, &mesh, &(size_t){0}, &error)) {
            assert_non_null(strstr(error.detail, "spread"));
            refused++;
            continue;
        }
        assert_mesh_sound(&mesh);
        assert_float_equal(mesh_measure_area(&mesh) / (8 * M_PI), 1, 0.05);
        mesh_free(&mesh);
    }
    assert_int_equal(refused, 6); // From 2^21 cells on.
}

TEST(no_balls_and_vanished_balls_give_an_empty_mesh)
{
    for (size_t count = 0; count <= 1; count++) {
        Balls balls = scatter_cube(count, 1, 0, 5);
        Mesh mesh = mesh_of(&balls, 0.1);
        Grid grid;
        assert_succeeds(balls_grid(&balls, 0.1, &grid, &err));
        assert_int_equal(mesh.triangle_count, 0);
        assert_true(*grid_at(&grid, 1, 1, 1) == 0);
        grid_free(&grid);
        mesh_free(&mesh);
        scatter_free(&balls);
    }
}

TEST(lattices_past_the_limits_are_refused)
{
    Balls balls = {{.count = 2, .positions = (float[]){0, 0, 0, 1e6F, 0, 0}}, NULL, 1, 2, 0.4F, 3};
    Mesh mesh;
    Grid grid;
    assert_fails_with(balls_mesh(&balls, (BallMeshing){.cell_size = 1e-3}, &mesh, &(size_t){0}, &err), ERROR_TOO_LARGE,
                      "4000 cells across");
    assert_fails_with(balls_grid(&balls, 0.5, &grid, &err), ERROR_TOO_LARGE, "limit of 2048");
    balls.radius = 1e-4F;
    assert_fails_with(balls_mesh(&balls, (BallMeshing){.cell_size = 1e-4}, &mesh, &(size_t){0}, &err), ERROR_TOO_LARGE,
                      "from the origin");
}

static bool mesh_and_sample(void *balls, Error *err)
{
    Mesh mesh;
    Grid grid = {0};
    bool done = balls_mesh(balls, (BallMeshing){.cell_size = 0.3, .most_detail = BALLS_MOST_DETAIL}, &mesh,
                           &(size_t){0}, err) &&
                balls_grid(balls, 0.3, &grid, err);
    mesh_free(&mesh);
    grid_free(&grid);
    return done;
}

TEST(each_failed_allocation_is_reported)
{
    Balls balls = scatter_cube(3, 1, 1, 6);
    scatter_colors(&balls);
    scatter_radii(&balls, 0.3, 0.5);
    balls.particles.radii[0] = 0.05F;
    assert_survives_each_failed_allocation(mesh_and_sample, &balls);
    scatter_free(&balls);
}

static double spacing_of(size_t count, float *positions)
{
    double spacing;
    assert_succeeds(spacing_measure(&(Particles){.count = count, .positions = positions}, &spacing, &err));
    return spacing;
}

TEST(spacing_is_a_lattices_own_despite_strays_and_repeats)
{
    enum { SIDE = 10, COUNT = SIDE * SIDE * SIDE };
    float positions[COUNT + 60][3];
    for (int i = 0; i < COUNT + 60; i++) {
        int cell[3] = {i % SIDE, i / SIDE % SIDE, i % COUNT / (SIDE * SIDE)};
        for (int axis = 0; axis < 3; axis++)
            positions[i][axis] = 0.25F * (float)cell[axis] * (i < COUNT + 30 ? 1 : 1000);
    }
    assert_float_equal(spacing_of(COUNT + 60, *positions), 0.25, 1e-6);
    assert_float_equal(spacing_of(2, *positions), 0.25, 1e-6);
    assert_true(spacing_of(1, *positions) == 0 && spacing_of(0, NULL) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_ball_is_a_sphere_of_its_radius),
        cmocka_unit_test(the_grid_is_the_field),
        cmocka_unit_test(welded_blocks_are_the_mesh_of_the_whole_grid),
        cmocka_unit_test(balls_on_the_lattice_are_closed_wherever_blocks_meet),
        cmocka_unit_test(refined_meshes_are_sound),
        cmocka_unit_test(a_small_ball_is_there_at_any_distance_from_a_large_one),
        cmocka_unit_test(a_small_ball_has_its_own_size_normals_and_colour),
        cmocka_unit_test(a_small_negative_ball_makes_a_dent),
        cmocka_unit_test(refining_changes_nothing_unless_a_small_ball_shows),
        cmocka_unit_test(the_bytes_depend_on_neither_threads_nor_instruction_set),
        cmocka_unit_test(colours_blend_by_each_balls_share_of_the_field),
        cmocka_unit_test(the_space_between_droplets_costs_no_memory),
        cmocka_unit_test(a_far_ball_is_sound_or_refused),
        cmocka_unit_test(no_balls_and_vanished_balls_give_an_empty_mesh),
        cmocka_unit_test(lattices_past_the_limits_are_refused),
        cmocka_unit_test(each_failed_allocation_is_reported),
        cmocka_unit_test(spacing_is_a_lattices_own_despite_strays_and_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
