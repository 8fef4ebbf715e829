#include "geometry/morph/rigid_blend.h"

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/morph/shapes.h"
#include "tests/unit/support/check.h"

enum { SIZE = 150 };

// A random graph's Laplacian with a heavier diagonal, from very sparse to dense enough for large supernodes.
TEST(a_solution_satisfies_its_equations)
{
    static double dense[SIZE][SIZE], values[SIZE * SIZE], diagonal[SIZE];
    static int starts[SIZE + 1], columns[SIZE * SIZE];
    for (Random random = {.seed = 1}; random.seed <= 12; random.seed++) {
        for (int row = 0; row < SIZE; row++)
            for (int column = 0; column < row; column++) {
                bool is_edge = random_between(&random, 0, 1) < 0.002 * (double)(random.seed * random.seed);
                dense[row][column] = dense[column][row] = is_edge ? -random_between(&random, 0.05, 10) : 0;
            }
        for (int row = 0; row < SIZE; row++) {
            starts[row + 1] = starts[row];
            diagonal[row] = 0.01;
            for (int column = 0; column < SIZE; column++) {
                columns[starts[row + 1]] = column;
                values[starts[row + 1]] = dense[row][column];
                starts[row + 1] += dense[row][column] != 0;
                diagonal[row] -= dense[row][column];
            }
        }
        Cholesky factor;
        assert_succeeds(cholesky_create(&(SparseMatrix){SIZE, starts, columns, values, diagonal}, &factor, &err));
        F64x4 sides[SIZE];
        for (int row = 0; row < SIZE; row++)
            sides[factor.places[row]] = (F64x4){1, sin(row), row == 7, -row};
        assert_succeeds(cholesky_solve(&factor, sides, &err));
        for (int row = 0; row < SIZE; row++) {
            F64x4 rest = diagonal[row] * sides[factor.places[row]] - (F64x4){1, sin(row), row == 7, -row};
            for (int column = 0; column < SIZE; column++)
                rest += dense[row][column] * sides[factor.places[column]];
            assert_true(fabs(rest[0]) + fabs(rest[1]) + fabs(rest[2]) + fabs(rest[3]) < 1e-7);
        }
        cholesky_free(&factor);
    }
}

static float *half_twisted(const Mesh *mesh, const float *to, int threads)
{
    compute_set_threads(threads);
    RigidPair pair;
    float *offsets;
    assert_succeeds(offsets = mem_alloc_zeroed(mesh->vertex_count, sizeof(float[3]), &err));
    assert_succeeds(rigid_pair_create(mesh, mesh->positions, to, &pair, &err) && rigid_bend(&pair, 0.5, offsets, &err));
    rigid_pair_free(&pair);
    return offsets;
}

TEST(a_frame_does_not_depend_on_the_threads)
{
    Mesh knot;
    float *to;
    assert_succeeds(shape_build(SHAPE_KNOT, &knot, &err) &&
                    (to = mem_alloc(knot.vertex_count, sizeof(float[3]), &err)));
    for (size_t at = 0; at < 3 * (size_t)knot.vertex_count; at += 3) {
        Vec3 point = vec3_load(&knot.positions[at]);
        vec3_store(&to[at], quaternion_rotate((Quaternion){vec3(0, sin(point.y), 0), cos(point.y)}, point));
    }
    float *alone = half_twisted(&knot, to, 1), *together = half_twisted(&knot, to, 3);
    assert_true(vec3_length(box_size(positions_bounds(alone, knot.vertex_count))) > 0.1);
    assert_memory_equal(alone, together, mem_size(alone));
    mem_free(alone);
    mem_free(together);
    mem_free(to);
    mesh_free(&knot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_solution_satisfies_its_equations),
        cmocka_unit_test(a_frame_does_not_depend_on_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
