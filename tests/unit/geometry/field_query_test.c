#include "geometry/field/field_query.h"

#include "base/compute.h"
#include "base/limits.h"
#include "geometry/field/field_mesh.h"
#include "geometry/field/heightmap.h"
#include "geometry/field/mesh_solid.h"
#include "geometry/triangle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/random_field.h"

enum { SIDE = 40, RAYS = 40 };

// By the signs of the volumes that the ray spans with a triangle's edges.
static double first_hit(const Mesh *mesh, Vec3 origin, Vec3 direction)
{
    double nearest = INFINITY;
    for (const uint32_t *triangle = mesh->indices; triangle < mesh->indices + 3 * (size_t)mesh->triangle_count;
         triangle += 3) {
        Vec3 corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = vec3_sub(triangle_corner(mesh->positions, triangle, i), origin);
        int sides = 0;
        for (int i = 0; i < 3; i++)
            sides += vec3_dot(vec3_cross(corners[i], corners[(i + 1) % 3]), direction) > 0;
        if (sides % 3 != 0)
            continue;
        Vec3 normal = triangle_area_vector(mesh->positions, triangle);
        double distance = vec3_dot(corners[0], normal) / vec3_dot(direction, normal);
        nearest = distance >= 0 ? MIN(nearest, distance) : nearest;
    }
    return nearest;
}

TEST(rays_meet_random_fields_where_they_meet_their_meshes)
{
    Random random = {.seed = 1};
    bool had_avx2 = simd_use_avx2;
    int found = 0;
    for (int round = 0; round < 40; round++) {
        int64_t corner = round % 2 ? -(int64_t)LIMIT_COORDINATE : -SIDE / 2;
        Vec3 low = vec3_all((double)corner);
        Field field = random_field(&random, vec3_add(low, vec3_all(SIDE / 2.0)), 24);
        Mesh mesh;
        assert_succeeds(
            field_mesh(&field, &(Region){{corner, corner, corner}, {SIDE + 1, SIDE + 1, SIDE + 1}, 1}, 0, &mesh, &err));
        Vec3 rays[RAYS][2];
        for (int i = 0; i < RAYS; i++) {
            for (int axis = 0; axis < 3; axis++) {
                rays[i][0].at[axis] = low.x + random_between(&random, 0, SIDE);
                rays[i][1].at[axis] = random_between(&random, -1, 1);
            }
        }
        SurfaceHit hits[RAYS], again[RAYS];
        compute_set_threads(1);
        assert_succeeds(field_query_rays(&field, (double *)rays, RAYS, 2 * SIDE, hits, &err));
        compute_set_threads(3);
        simd_use_avx2 = false;
        assert_succeeds(field_query_rays(&field, (double *)rays, RAYS, 2 * SIDE, again, &err));
        simd_use_avx2 = had_avx2;
        assert_memory_equal(hits, again, sizeof hits);
        for (int i = 0; i < RAYS; i++) {
            double expected = first_hit(&mesh, vec3_sub(rays[i][0], low), vec3_normalize(rays[i][1]));
            Vec3 from_middle = vec3_sub(hits[i].position, vec3_add(low, vec3_all(SIDE / 2.0)));
            if (isfinite(expected))
                assert_true(fabs(vec3_length(vec3_sub(hits[i].position, rays[i][0])) - expected) < 0.001);
            else if (hits[i].material != HIT_NOTHING)
                assert_true(vec3_largest(vec3_max(from_middle, vec3_scale(from_middle, -1))) > SIDE / 2.0 - 0.001);
            found += isfinite(expected);
        }
        mesh_free(&mesh);
        field_free(&field);
    }
    assert_true(found > 300);
}

static bool query_both(void *field, Error *err)
{
    const double places[] = {0, 0, 3, 4, 20, 20, 19, 1, 7, 7, 1, 18, 500, 9}, rays[] = {0, 30, 0, 1, -1, 1};
    SurfaceHit hits[COUNT_OF(places) / 2];
    return field_query_heights(field, places, COUNT_OF(hits), 100, hits, err) &&
           field_query_rays(field, rays, 1, 100, hits, err);
}

static bool make_node_data(void *context, Error *err)
{
    (void)context;
    uint8_t pixels[] = {1, 2, 3, 4, 5, 6};
    Mesh sheet = {3, 1, (float[]){0, 0, 0, 5, 0, 0, 0, 5, 1}, .indices = (uint32_t[]){0, 1, 2}};
    Heightmap *map = heightmap_create(&(Raster){3, 2, 1, SCALAR_UINT8, pixels}, 0, UINT8_MAX, err);
    if (!map)
        return false;
    heightmap_destroy(map);
    MeshSolid *solid = mesh_solid_create(&sheet, &TRANSFORM_IDENTITY, err);
    if (solid)
        mesh_solid_destroy(solid);
    return solid != NULL;
}

TEST(running_out_of_memory_fails_a_query_or_a_node_cleanly)
{
    compute_set_threads(1);
    Field field = random_field(&(Random){.seed = 2}, vec3_all(0), 24);
    assert_survives_each_failed_allocation(query_both, &field);
    assert_survives_each_failed_allocation(make_node_data, NULL);
    field_free(&field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_meet_random_fields_where_they_meet_their_meshes),
        cmocka_unit_test(running_out_of_memory_fails_a_query_or_a_node_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
