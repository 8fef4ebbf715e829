// Volumes of each sample type, lent to the mesher as a caller's array would be.
#include <sys/mman.h>

#include "base/hash.h"
#include "geometry/default_surface.h"
#include "geometry/mesher/march.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

enum { ROOM = 1 << 20 }; // A whole number of pages.

// Memory between two stretches that fault when touched.
static char *fenced;

static int put_up_fences(void **state)
{
    (void)state;
    fenced = (char *)mmap(NULL, 3 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + ROOM;
    return mprotect(fenced, ROOM, PROT_READ | PROT_WRITE);
}

// Whole numbers from 0 to 100.
static Grid random_floats(Random *random)
{
    int sizes[] = {(int)random_between(random, 2, 300), (int)random_between(random, 2, 12),
                   (int)random_between(random, 2, 8)};
    Grid grid;
    assert_succeeds(grid_alloc(sizes, false, &grid, &err));
    double change = random_between(random, 0, 1), value = 0;
    for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++) {
        if (random_between(random, 0, 1) < change * change)
            value = floor(random_between(random, 0, 101));
        grid.values[i] = (float)value;
    }
    grid.values[0] = 0;
    grid.values[1] = 100;
    return grid;
}

// The floats times `scale` plus `shift`: against the first fence, against the second, or at an odd address.
static Grid lend(const Grid *floats, Scalar type, long double scale, long double shift, int place)
{
    Grid grid = grid_borrow(floats);
    size_t count = (size_t)grid_stride(floats, 3), bytes = count * scalar_size(type);
    char *to = fenced + (size_t[]){0, ROOM - bytes, 1}[place % 3];
    WITH_SCALAR(type, {
        for (size_t i = 0; i < count; i++)
            ((Stored *)to)[i] = (Number)(floats->values[i] * scale + shift);
    });
    grid.type = type;
    grid.data = to;
    return grid;
}

static void assert_same_surface(const Grid *grid, double level, const Grid *floats, Isosurface surface)
{
    Mesh expected, found;
    assert_succeeds(march_grid(floats, surface, &expected, &err) &&
                    march_grid(grid, (Isosurface){level, .closed = surface.closed}, &found, &err));
    assert_meshes_equal(&expected, &found);
    mesh_free(&expected);
    mesh_free(&found);
}

TEST(every_type_at_any_magnitude_gives_the_mesh_of_the_same_shape_in_floats)
{
    const struct {
        Scalar type;
        double scale, shift;
    } kinds[] = {
        {SCALAR_FLOAT, 1, -50},          {SCALAR_INT8, 2, -128},          {SCALAR_UINT8, 2, 55},
        {SCALAR_INT16, 512, -32768},     {SCALAR_UINT16, 512, 14335},     {SCALAR_INT32, 1, 1e9},
        {SCALAR_INT32, 0x1p25, -0x1p31}, {SCALAR_UINT32, 1, 4e9},         {SCALAR_INT64, 1, -1e15},
        {SCALAR_INT64, 0x1p57, -0x1p63}, {SCALAR_UINT64, 0x1p57, 0x1p60}, {SCALAR_DOUBLE, 0x1p-10, 1e9},
        {SCALAR_DOUBLE, 0x1p900, 0},     {SCALAR_DOUBLE, 0x1p-900, 0},
    };
    Random random = {.seed = 1};
    bool avx2 = simd_use_avx2;
    for (int round = 0; round < 48; round++) {
        Grid floats = random_floats(&random);
        // Ties, and levels beyond the samples and beyond some types, are among these.
        Isosurface surface = {(double[]){50, 37.25, 0, 99.5, 100, -1, -300, 300}[round % 8], .closed = round / 8 % 2};
        simd_use_avx2 = avx2 && round < 32;
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            Grid grid = lend(&floats, kinds[i].type, kinds[i].scale, kinds[i].shift, round);
            assert_same_surface(&grid, surface.level * kinds[i].scale + kinds[i].shift, &floats, surface);
        }
        grid_free(&floats);
    }
    simd_use_avx2 = avx2;
}

TEST(nan_and_the_infinities_stand_for_the_ends_of_the_range)
{
    Random random = {.seed = 2};
    for (int round = 0; round < 32; round++) {
        Grid floats = random_floats(&random), holed;
        assert_succeeds(grid_alloc(floats.samples, false, &holed, &err));
        for (ptrdiff_t i = 0; i < grid_stride(&floats, 3); i++) {
            int hole = i < 2 ? 3 : (int)random_between(&random, 0, 40);
            holed.values[i] = hole < 3 ? (float[]){NAN, -INFINITY, INFINITY}[hole] : floats.values[i];
            floats.values[i] = hole < 3 ? (float[]){0, 0, 100}[hole] : floats.values[i];
        }
        Isosurface surface = {(double[]){50.5, 0, 100, -1}[round % 4], .closed = round / 4 % 2};
        Grid grid = lend(&holed, round / 8 % 2 ? SCALAR_FLOAT : SCALAR_DOUBLE, 1, 0, round);
        assert_same_surface(&grid, surface.level, &floats, surface);
        assert_succeeds(grid_find_range(&grid, &err));
        assert_true(grid.range.lowest == 0 && grid.range.highest == 100);
        assert_same_surface(&grid, surface.level, &floats, surface);
        grid_free(&holed);
        grid_free(&floats);
    }
}

static Vec3 gradient_at(const Grid *grid, const int at[3])
{
    Vec3 gradient;
    const float *value = grid_at(grid, at[0], at[1], at[2]);
    for (int axis = 0; axis < 3; axis++) {
        int before = at[axis] > 0, after = at[axis] + 1 < grid->samples[axis];
        ptrdiff_t stride = grid_stride(grid, axis);
        gradient.at[axis] = (value[after * stride] - value[-before * stride]) / (double)(before + after);
    }
    return gradient;
}

TEST(each_vertex_lies_at_the_level_and_has_the_blended_gradient_as_its_normal)
{
    Random random = {.seed = 3};
    for (int round = 0; round < 10; round++) {
        Grid grid = random_floats(&random);
        Mesh mesh;
        assert_succeeds(march_grid(&grid, (Isosurface){.level = 50.5}, &mesh, &err));
        for (size_t i = 0; i < mesh.vertex_count; i++) {
            int from[3], to[3];
            double t = 0;
            for (int axis = 0; axis < 3; axis++) {
                from[axis] = (int)floorf(mesh.positions[3 * i + axis]);
                to[axis] = (int)ceilf(mesh.positions[3 * i + axis]);
                t += mesh.positions[3 * i + axis] - from[axis];
            }
            double first = *grid_at(&grid, from[0], from[1], from[2]), second = *grid_at(&grid, to[0], to[1], to[2]);
            assert_true(fabs(t - (50.5 - first) / (second - first)) < 0.501 / CROSSING_STEPS);
            Vec3 rise = vec3_add_scaled(vec3_scale(gradient_at(&grid, from), 1 - t), gradient_at(&grid, to), t);
            assert_true(-vec3_dot(rise, vec3_load(mesh.normals + 3 * i)) >= 0.99999 * vec3_length(rise));
        }
        mesh_free(&mesh);
        grid_free(&grid);
    }
}

TEST(the_default_level_follows_a_shift_that_floats_cannot_hold)
{
    Grid floats = random_floats(&(Random){.seed = 4}), shifted = lend(&floats, SCALAR_INT64, 1, 1e15, 0);
    Isosurface plain = {0}, moved = {0};
    assert_succeeds(grid_find_range(&floats, &err) && default_surface(&floats, NAN, &plain, &err) &&
                    grid_find_range(&shifted, &err) && default_surface(&shifted, NAN, &moved, &err));
    assert_true(plain.level > 0 && fabs(moved.level - 1e15 - plain.level) <= 0.125);
    grid_free(&floats);
}

TEST(a_sample_of_rows_tells_the_number_of_vertices)
{
    Grid grid;
    Random random = {.seed = 5};
    assert_succeeds(grid_alloc((int[]){64, 64, 64}, false, &grid, &err));
    for (int noisy_planes = 64; noisy_planes >= 16; noisy_planes /= 2) {
        for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++)
            grid.values[i] = i / grid_stride(&grid, 2) < noisy_planes ? (float)random_between(&random, 0, 1) : 0;
        Isosurface surface = {.level = 0.5};
        Mesh mesh;
        assert_succeeds(march_grid(&grid, surface, &mesh, &err));
        assert_true(fabs(march_estimate_vertices(&grid, surface) / mesh.vertex_count - 1) < 0.05);
        assert_true(march_mesh_bytes(mesh.vertex_count) >= mesh_bytes(&mesh));
        mesh_free(&mesh);
    }
    grid_free(&grid);
}

// Its layers are long enough to be cut into runs, between which the task is checked.
TEST(a_wide_noisy_grid_closes)
{
    Grid grid;
    Random random = {.seed = 6};
    assert_succeeds(grid_alloc((int[]){2049, 70, 2}, false, &grid, &err));
    for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++)
        grid.values[i] = (float)random_between(&random, -1, 1);
    Mesh mesh;
    assert_succeeds(march_grid(&grid, (Isosurface){0, .closed = true}, &mesh, &err));
    assert_mesh_closed(&mesh);
    mesh_free(&mesh);
    grid_free(&grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_at_any_magnitude_gives_the_mesh_of_the_same_shape_in_floats),
        cmocka_unit_test(nan_and_the_infinities_stand_for_the_ends_of_the_range),
        cmocka_unit_test(each_vertex_lies_at_the_level_and_has_the_blended_gradient_as_its_normal),
        cmocka_unit_test(the_default_level_follows_a_shift_that_floats_cannot_hold),
        cmocka_unit_test(a_sample_of_rows_tells_the_number_of_vertices),
        cmocka_unit_test(a_wide_noisy_grid_closes),
    };
    return cmocka_run_group_tests(tests, put_up_fences, NULL);
}
