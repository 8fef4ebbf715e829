#include "geometry/mesher/surface_nets.h"

#include "base/compute.h"
#include "base/hash.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

static const Label labels[] = {{1, .name = "one"}, {2, .name = "two"}, {5, .name = "five"}};

// Values from 0 to `kinds` - 1. Noise has every case of a cell beside every other.
static Grid random_labels(Random *random, int kinds)
{
    Grid grid;
    int samples[3];
    for (int axis = 0; axis < 3; axis++)
        samples[axis] = 6 + (int)(random_bits(random) % 9);
    assert_succeeds(grid_alloc(samples, false, &grid, &err));
    for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++)
        grid.values[i] = (float)(random_bits(random) % (uint64_t)kinds);
    grid.axes[0].x = random_bits(random) % 2 ? 2 : -2;
    return grid;
}

TEST(noise_gives_closed_manifold_bodies_that_face_outward_on_any_number_of_threads)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 40; round++) {
        Grid grid = random_labels(&random, 2 + round % 5);
        Mesh mesh, threaded;
        compute_set_threads(1);
        assert_succeeds(surface_nets_mesh(&grid, labels, COUNT_OF(labels), &mesh, &err));
        compute_set_threads(3);
        assert_succeeds(surface_nets_mesh(&grid, labels, COUNT_OF(labels), &threaded, &err));
        assert_meshes_equal(&mesh, &threaded);
        assert_mesh_closed(&mesh);
        assert_int_equal(mesh.part_count, round % 5 == 0 ? 1 : round % 5 == 4 ? 3 : 2);
        for (size_t i = 0; i < mesh.part_count; i++) {
            Mesh body = mesh;
            body.indices += 3 * (size_t)mesh.parts[i].first_triangle;
            body.triangle_count = mesh.parts[i].triangle_count;
            assert_string_equal(mesh.parts[i].name, labels[i].name);
            assert_true(mesh_measure_volume(&body) > 0);
        }
        mesh_free(&mesh);
        mesh_free(&threaded);
        grid_free(&grid);
    }
}

static bool mesh_labels(void *grid, Error *err)
{
    Mesh mesh;
    LabelValues values = {0};
    bool made = label_map_values(grid, &values, err) && surface_nets_mesh(grid, labels, COUNT_OF(labels), &mesh, err);
    if (made)
        mesh_free(&mesh);
    mem_free(values.values);
    return made;
}

TEST(running_out_of_memory_at_any_point_fails_cleanly)
{
    Grid grid = random_labels(&(Random){.seed = 2}, 3);
    compute_set_threads(1);
    assert_survives_each_failed_allocation(mesh_labels, &grid);
    grid_free(&grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_gives_closed_manifold_bodies_that_face_outward_on_any_number_of_threads),
        cmocka_unit_test(running_out_of_memory_at_any_point_fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
