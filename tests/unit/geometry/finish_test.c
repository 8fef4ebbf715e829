// Piece removal, smoothing and measurements, on seeded random fields and on shapes whose answers are known.
#include "base/compute.h"
#include "base/simd.h"
#include "geometry/field/field_mesh.h"
#include "geometry/finish/finish.h"
#include "geometry/finish/pieces.h"
#include "geometry/mesher/march.h"
#include "geometry/triangle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"

#include <stdlib.h>

enum { SEEDS = 16, SIDE = 49 };

static const Grid cube = {.samples = {SIDE, SIDE, SIDE}, .axes = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}};

static Mesh random_mesh(uint64_t seed, bool closed)
{
    Field field = random_field(&(Random){.seed = seed}, vec3_all(SIDE / 2.0), SIDE / 3.0);
    Region region = {.samples = {SIDE, SIDE, SIDE}, .step = 1};
    Mesh mesh;
    assert_succeeds(field_mesh(&field, &region, closed ? MARCH_ALL_CAPS : 0, &mesh, &err));
    field_free(&field);
    return mesh;
}

static Mesh mesh_of(double (*density)(Vec3 at))
{
    Grid grid;
    assert_succeeds(grid_alloc(cube.samples, false, &grid, &err));
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                *grid_at(&grid, x, y, z) = (float)density(vec3_sub(vec3(x, y, z), vec3_all((SIDE - 1) / 2.0)));
    Mesh mesh;
    assert_succeeds(march_grid(&grid, (Isosurface){.closed = true}, &mesh, &err));
    grid_free(&grid);
    return mesh;
}

static double ball_mask(Vec3 at)
{
    return vec3_length(at) < 20 ? 1 : -1;
}

static double thread_mask(Vec3 at)
{
    return at.x == 0 && at.y == 0 ? 1 : -1;
}

static double specks(Vec3 at)
{
    return 0x1p-64 * (double)hash_bytes(0, &at, sizeof at) - 0.85;
}

static Mesh finished(const Mesh *mesh, Finish finish)
{
    Mesh out = mesh_share(mesh);
    Cut cut = cut_at_grid(&cube, mesh->origin);
    assert_succeeds(mesh_finish(&out, &finish, &cut, &(Notes){0}, &err));
    return out;
}

static int larger_first(const void *a, const void *b)
{
    return COMPARE(*(const double *)b, *(const double *)a);
}

// The pieces' areas, largest first, by passing the lowest vertex number around until nothing changes.
static double *flood_areas(const Mesh *mesh, size_t *count)
{
    uint32_t *lowest = malloc((mesh->vertex_count + 1) * sizeof *lowest);
    double *areas = calloc(mesh->vertex_count + 1, sizeof *areas);
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        lowest[i] = i;
    size_t corner_count = 3 * (size_t)mesh->triangle_count;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < corner_count; i++) {
            uint32_t *from = &lowest[mesh->indices[i]], *to = &lowest[mesh->indices[i - i % 3 + (i + 1) % 3]];
            changed |= *from != *to;
            *from = *to = lowest[MIN(*from, *to)];
        }
    }
    for (size_t i = 0; i < corner_count; i += 3)
        areas[lowest[mesh->indices[i]]] += vec3_length(triangle_area_vector(mesh->positions, &mesh->indices[i])) / 2;
    qsort(areas, mesh->vertex_count, sizeof *areas, larger_first);
    for (*count = 0; areas[*count] > 0;)
        ++*count;
    free(lowest);
    return areas;
}

static void assert_near(double value, double expected, double share)
{
    if (!(fabs(value - expected) <= share * fabs(expected)))
        fail_msg("%.9g is not within %g of %.9g", value, share, expected);
}

static void assert_keeps_largest(const Mesh *mesh, Finish finish)
{
    size_t count, kept_count, expected = 0;
    Mesh kept = finished(mesh, finish);
    double *areas = flood_areas(mesh, &count), *kept_areas = flood_areas(&kept, &kept_count);
    while (expected < count && areas[expected] >= finish.min_piece * areas[0])
        expected++;
    assert_int_equal(kept_count, finish.max_pieces ? MIN(expected, (size_t)finish.max_pieces) : expected);
    assert_memory_equal(kept_areas, areas, kept_count * sizeof *areas);
    assert_mesh_closed(&kept);
    mesh_free(&kept);
    free(areas);
    free(kept_areas);
}

TEST(the_largest_pieces_are_kept_whole)
{
    for (uint64_t seed = 0; seed <= SEEDS; seed++) {
        Mesh mesh = seed < SEEDS ? random_mesh(seed, true) : mesh_of(specks);
        if (mesh.triangle_count) {
            assert_keeps_largest(&mesh, (Finish){.max_pieces = 1 + seed % 3});
            assert_keeps_largest(&mesh, (Finish){.max_pieces = seed % 2 * 5, .min_piece = 0.05});
        }
        mesh_free(&mesh);
    }
}

TEST(measurements_agree_with_the_obvious_sums)
{
    for (uint64_t seed = 0; seed <= SEEDS; seed++) {
        Mesh mesh = seed < SEEDS ? random_mesh(seed, seed % 2) : mesh_of(specks);
        Measurements measured;
        assert_succeeds(mesh_measure(&mesh, &measured, &err));
        size_t count;
        free(flood_areas(&mesh, &count));
        assert_int_equal(measured.pieces, count);
        assert_int_equal(measured.closed, mesh.triangle_count && !mesh_faults(&mesh).open_edges);
        assert_near(measured.area, mesh_measure_area(&mesh), 1e-9);
        if (measured.closed)
            assert_near(measured.volume, mesh_measure_volume(&mesh), 1e-9);
        mesh_free(&mesh);
    }
}

static bool is_at_side(const float *position)
{
    return MIN(MIN(position[0], position[1]), position[2]) <= 0 || vec3_largest(vec3_load(position)) >= SIDE - 1;
}

TEST(smoothing_keeps_volume_caps_and_borders)
{
    for (uint64_t seed = 0; seed <= SEEDS; seed++) {
        bool closed = seed % 4 != 1;
        Mesh mesh = seed < SEEDS ? random_mesh(seed, closed) : mesh_of(specks);
        Mesh smooth = finished(&mesh, (Finish){.smooth = seed % 3 ? 20 : 100});
        MeshFaults before = mesh_faults(&mesh), after = mesh_faults(&smooth);
        assert_memory_equal(&before, &after, sizeof before);
        if (closed)
            assert_near(mesh_measure_volume(&smooth), mesh_measure_volume(&mesh), 0.001);
        for (size_t at = 0; at < 3 * (size_t)mesh.vertex_count; at += 3) {
            if (!is_at_side(&mesh.positions[at]))
                continue;
            assert_memory_equal(&smooth.positions[at], &mesh.positions[at], sizeof(float[3]));
            assert_memory_equal(&smooth.normals[at], &mesh.normals[at], sizeof(float[3]));
        }
        mesh_free(&mesh);
        mesh_free(&smooth);
    }
}

// The root mean square of the angles between the triangles' normals and a ball's, in degrees.
static double roughness(const Mesh *mesh)
{
    double sum = 0;
    for (const uint32_t *corners = mesh->indices; corners < mesh->indices + 3 * mesh->triangle_count; corners += 3) {
        Vec3 outward = vec3_sub(triangle_corner(mesh->positions, corners, 0), vec3_all((SIDE - 1) / 2.0));
        sum += pow(acos(MIN(vec3_dot(vec3_normalize(outward), triangle_normal(mesh->positions, corners)), 1)), 2);
    }
    return sqrt(sum / mesh->triangle_count) * 180 / M_PI;
}

TEST(smoothing_rounds_a_ball_of_voxels)
{
    Mesh mesh = mesh_of(ball_mask);
    double before = roughness(&mesh);
    for (int passes = 5; passes <= 320; passes *= 4) {
        Mesh smooth = finished(&mesh, (Finish){.smooth = passes});
        assert_true(roughness(&smooth) < (passes == 5 ? 0.4 : 0.9) * before);
        assert_near(mesh_measure_volume(&smooth), mesh_measure_volume(&mesh), 1e-4);
        before = roughness(&smooth);
        mesh_free(&smooth);
    }
    mesh_free(&mesh);
}

TEST(smoothing_keeps_a_thread_one_voxel_thick)
{
    Mesh mesh = mesh_of(thread_mask), smooth = finished(&mesh, (Finish){.smooth = 20});
    assert_near(mesh_measure_volume(&smooth), mesh_measure_volume(&mesh), 0.02);
    assert_near(mesh_measure_area(&smooth), mesh_measure_area(&mesh), 0.05);
    mesh_free(&mesh);
    mesh_free(&smooth);
}

static void stretch(Mesh *mesh, Vec3 factors)
{
    for (size_t i = 0; i < 3 * (size_t)mesh->vertex_count; i++)
        mesh->positions[i] *= (float)factors.at[i % 3];
}

TEST(smoothing_does_the_same_to_cells_of_any_shape)
{
    Vec3 spacing = vec3(0x1p-30, 0x1p-36, 0x1p-33);
    Grid grid = cube;
    for (int axis = 0; axis < 3; axis++)
        grid.axes[axis].at[axis] = spacing.at[axis];
    Mesh mesh = mesh_of(specks), expected = finished(&mesh, (Finish){.smooth = 10});
    stretch(&mesh, spacing);
    stretch(&expected, spacing);
    Cut cut = cut_at_grid(&grid, mesh.origin);
    assert_succeeds(mesh_finish(&mesh, &(Finish){.smooth = 10}, &cut, &(Notes){0}, &err));
    assert_memory_equal(mesh.positions, expected.positions, mesh.vertex_count * sizeof(float[3]));
    mesh_free(&mesh);
    mesh_free(&expected);
}

TEST(bytes_depend_on_neither_threads_nor_instruction_set)
{
    Mesh mesh = mesh_of(specks);
    Finish finish = {.min_piece = 0.01, .smooth = 12};
    int threads = compute_threads();
    bool use_avx2 = simd_use_avx2;
    Mesh first = finished(&mesh, finish);
    for (int count = 1; count <= 7; count += 3) {
        compute_set_threads(count);
        simd_use_avx2 = use_avx2 && count != 4;
        Mesh other = finished(&mesh, finish);
        assert_meshes_equal(&first, &other);
        mesh_free(&other);
    }
    compute_set_threads(threads);
    mesh_free(&first);
    mesh_free(&mesh);
}

static bool finish_and_measure(void *context, Error *err)
{
    Mesh mesh = mesh_share(context);
    bool ok = mesh_finish(&mesh, &(Finish){.max_pieces = 3, .smooth = 3}, &(Cut){0}, &(Notes){0}, err) &&
              mesh_measure(&mesh, &(Measurements){0}, err);
    mesh_free(&mesh);
    return ok;
}

TEST(running_out_of_memory_leaks_nothing)
{
    Mesh all = mesh_of(specks), mesh = finished(&all, (Finish){.max_pieces = 5});
    assert_survives_each_failed_allocation(finish_and_measure, &mesh);
    mesh_free(&mesh);
    mesh_free(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_pieces_are_kept_whole),
        cmocka_unit_test(measurements_agree_with_the_obvious_sums),
        cmocka_unit_test(smoothing_keeps_volume_caps_and_borders),
        cmocka_unit_test(smoothing_rounds_a_ball_of_voxels),
        cmocka_unit_test(smoothing_keeps_a_thread_one_voxel_thick),
        cmocka_unit_test(smoothing_does_the_same_to_cells_of_any_shape),
        cmocka_unit_test(bytes_depend_on_neither_threads_nor_instruction_set),
        cmocka_unit_test(running_out_of_memory_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
