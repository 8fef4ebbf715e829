#include "geometry/outliers.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

enum { MOST = 6000 };

typedef struct Cloud {
    size_t count;
    float centres[3 * MOST];
} Cloud;

// Particles about one unit apart.
static void add_cluster(Cloud *cloud, Random *random, size_t count, Vec3 centre)
{
    double half = (cbrt((double)count) - 1) / 2;
    for (size_t i = 0; i < 3 * count; i++)
        cloud->centres[3 * cloud->count + i] = (float)(centre.at[i % 3] + random_between(random, -half, half));
    cloud->count += count;
}

static Box bounds_of(const Cloud *cloud)
{
    return box_grow(positions_bounds(cloud->centres, cloud->count), 1);
}

static void assert_inliers_fill(const Cloud *cloud, Box expected)
{
    Box found = spheres_inlier_bounds((Spheres){cloud->count, cloud->centres, .scale = 1}, bounds_of(cloud));
    assert_memory_equal(&found, &expected, sizeof found);
}

TEST(far_particles_are_left_out_however_far_and_wherever_in_the_list)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 200; round++) {
        static Cloud cloud, alone;
        size_t count = (size_t)pow(5000, random_between(&random, 0.1, 1));
        alone.count = cloud.count = 0;
        add_cluster(&alone, &random, count, vec3(5, -3, 0));
        for (size_t strays = 1 + count / 400; strays > 0; strays--) {
            Vec3 at = vec3_all(0);
            at.at[strays % 3] = pow(10, random_between(&random, 2.3, 12)) * (round % 2 ? 1 : -1);
            add_cluster(&cloud, &random, 1, at);
        }
        memcpy(cloud.centres + 3 * cloud.count, alone.centres, count * sizeof(float[3]));
        cloud.count += count;
        assert_inliers_fill(&cloud, bounds_of(&alone));
    }
}

TEST(a_second_object_stays_however_far)
{
    Random random = {.seed = 2};
    const size_t pairs[][2] = {{1, 1}, {4, 3}, {1000, 30}, {3000, 3000}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        for (int distance = 10; distance < 10000000; distance *= 3) {
            static Cloud cloud;
            cloud.count = 0;
            add_cluster(&cloud, &random, pairs[i][0], vec3_all(0));
            add_cluster(&cloud, &random, pairs[i][1], vec3(0, distance, 0));
            assert_inliers_fill(&cloud, bounds_of(&cloud));
        }
    }
}

TEST(spray_that_thins_out_by_degrees_stays)
{
    static Cloud cloud;
    Random random = {.seed = 3};
    add_cluster(&cloud, &random, 5000, vec3_all(0));
    for (int drop = 0; drop < 12; drop++)
        add_cluster(&cloud, &random, 1, vec3(0, 10 * pow(1.4, drop), 0));
    assert_inliers_fill(&cloud, bounds_of(&cloud));
}

TEST(a_mesh_loses_unused_vertices_and_tiny_far_pieces_but_no_object_or_thin_limb)
{
    // The first triangle, and the corners of one more.
    float positions[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1e9f, 1e9f, 1e9f};
    const struct {
        float corners[9];
        double reach;
    } cases[] = {
        {{500, 0, 0, 500.01f, 0, 0, 500, 0.01f, 0}, 1},
        {{500, 0, 0, 501, 0, 0, 500, 1, 0}, 501},
        {{1, 0, 0, 500, 0, 0, 1, 1e-7f, 0}, 500},
    };
    Mesh mesh = {7, 2, positions, .indices = (uint32_t[]){0, 1, 2, 3, 4, 5}, .origin = vec3(0, 0, 8)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        memcpy(positions + 9, cases[i].corners, sizeof cases[i].corners);
        Box found = mesh_inlier_bounds(&mesh), expected = {vec3(0, 0, 8), vec3(cases[i].reach, 1, 8)};
        assert_memory_equal(&found, &expected, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(far_particles_are_left_out_however_far_and_wherever_in_the_list),
        cmocka_unit_test(a_second_object_stays_however_far),
        cmocka_unit_test(spray_that_thins_out_by_degrees_stays),
        cmocka_unit_test(a_mesh_loses_unused_vertices_and_tiny_far_pieces_but_no_object_or_thin_limb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
