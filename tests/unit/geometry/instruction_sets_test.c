// Every instruction set that the processor has gives the baseline's samples and meshes, bit for bit.
#include "base/wide.h"
#include "geometry/field/field_mesh.h"
#include "geometry/mesher/march.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"

enum { BASELINE, AVX2, AVX512 };

static int best_level;

static void use_level(int level)
{
    simd_use_avx2 = level >= AVX2;
    simd_use_avx512 = level >= AVX512;
}

// Widths give odd and even numbers of columns, and long steps make the octaves finer than a sample.
TEST(fields_have_the_same_samples)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 120; round++) {
        Field field = random_field(&random, vec3_all(0), 24);
        Region region = {.origin = {-40, -12, -2}, .samples = {2 + round, 19, 3}, .step = 1 << round % 3 * 2};
        size_t bytes = (size_t)region.samples[0] * 19 * 3 * sizeof(float);
        Grid grids[AVX512 + 1];
        for (int level = BASELINE; level <= best_level; level++) {
            use_level(level);
            assert_succeeds(field_grid(&field, &region, &grids[level], &err));
            assert_memory_equal(grid_row(&grids[level], 0, 0), grid_row(&grids[BASELINE], 0, 0), bytes);
        }
        for (int level = BASELINE; level <= best_level; level++)
            grid_free(&grids[level]);
        field_free(&field);
    }
}

// From a few cells in a word of signs to all of them.
TEST(grids_have_the_same_meshes)
{
    Random random = {.seed = 2};
    for (int round = 0; round < 150; round++) {
        int samples[] = {2 + round, 5, 4};
        Grid grid;
        assert_succeeds(grid_alloc(samples, false, &grid, &err));
        for (int i = 0; i < samples[0] * samples[1] * samples[2]; i++)
            grid_at(&grid, 0, 0, 0)[i] = (float)random_between(&random, 0, 1);
        Isosurface surface = {random_between(&random, 0.02, 0.5), .closed = round % 3 == 0};
        Mesh meshes[AVX512 + 1];
        for (int level = BASELINE; level <= best_level; level++) {
            use_level(level);
            assert_succeeds(march_grid(&grid, surface, &meshes[level], &err));
            assert_meshes_equal(&meshes[level], &meshes[BASELINE]);
        }
        for (int level = BASELINE; level <= best_level; level++)
            mesh_free(&meshes[level]);
        grid_free(&grid);
    }
}

int main(void)
{
    best_level = simd_use_avx2 + simd_use_avx512;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_have_the_same_samples),
        cmocka_unit_test(grids_have_the_same_meshes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
