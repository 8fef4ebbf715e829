#include "geometry/morph/solid.h"

#include "base/hash.h"
#include "geometry/morph/shapes.h"
#include "tests/unit/support/check.h"

enum { SIDE = 45 };
// Two cells from a surface, the nearest crossing can be √3/2 to one side: √(4 + 3/4) − 2.
#define CLOSE 0.18
#define MIDDLE vec3(22.3, 21.6, 22.1)

static void soup_add(Mesh *soup, Shape shape, Vec3 centre, Vec3 radii)
{
    Mesh mesh;
    AffineTransform transform = {{vec3(radii.x, 0, 0), vec3(0, radii.y, 0), vec3(0, 0, radii.z)}, centre};
    assert_succeeds(shape_build(shape, &mesh, &err) &&
                    mem_reserve(&soup->positions, 3 * (size_t)(soup->vertex_count + mesh.vertex_count), &err) &&
                    mem_reserve(&soup->indices, 3 * (size_t)(soup->triangle_count + mesh.triangle_count), &err));
    for (size_t i = 0; i < 3 * (size_t)mesh.vertex_count; i += 3)
        vec3_store(&soup->positions[3 * (size_t)soup->vertex_count + i],
                   transform_point(&transform, vec3_load(&mesh.positions[i])));
    for (size_t i = 0; i < 3 * (size_t)mesh.triangle_count; i++)
        soup->indices[3 * (size_t)soup->triangle_count + i] = soup->vertex_count + mesh.indices[i];
    soup->vertex_count += mesh.vertex_count;
    soup->triangle_count += mesh.triangle_count;
    mesh_free(&mesh);
}

// Frees the soup, and returns the greatest error in its signed distances, wherever `truth` is a number.
static double worst_error(Mesh *soup, double (*truth)(Vec3 point))
{
    Solid solid;
    assert_succeeds(solid_from_mesh(soup, &TRANSFORM_IDENTITY, (int[]){SIDE, SIDE, SIDE}, &solid, &err));
    double worst = 0;
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                assert_true(isfinite(*grid_at(&solid.sdf, x, y, z)));
                worst = fmax(worst, fabs(*grid_at(&solid.sdf, x, y, z) - truth(vec3(x, y, z))));
            }
    grid_free(&solid.sdf);
    mesh_free(soup);
    return worst;
}

static double ball(Vec3 point)
{
    return 15 - vec3_length(vec3_sub(point, MIDDLE));
}

static double box_distance(Vec3 point, Vec3 centre, Vec3 radii)
{
    Vec3 offset = vec3_sub(point, centre), out = vec3_sub(vec3_max(offset, vec3_scale(offset, -1)), radii);
    return -vec3_length(vec3_max(out, vec3_all(0))) - MIN(vec3_largest(out), 0);
}

TEST(the_field_is_the_true_distance_either_way_out)
{
    for (int mirror = -1; mirror <= 1; mirror += 2) {
        Mesh soup = {0};
        soup_add(&soup, SHAPE_SPHERE, MIDDLE, vec3(15 * mirror, 15, 15));
        assert_float_equal(worst_error(&soup, ball), 0, CLOSE);
    }
}

static double hollow_ball(Vec3 point)
{
    return MIN(ball(point), 7 - ball(point));
}

TEST(a_cavity_stays_empty)
{
    Mesh soup = {0};
    soup_add(&soup, SHAPE_SPHERE, MIDDLE, vec3_all(15));
    soup_add(&soup, SHAPE_SPHERE, MIDDLE, vec3(-8, 8, 8));
    assert_float_equal(worst_error(&soup, hollow_ball), 0, CLOSE);
}

TEST(buried_faces_leave_no_trace)
{
    Mesh soup = {0};
    soup_add(&soup, SHAPE_SPHERE, MIDDLE, vec3_all(15));
    soup_add(&soup, SHAPE_CUBE, MIDDLE, vec3_all(5));
    assert_float_equal(worst_error(&soup, ball), 0, CLOSE);
}

TEST(holes_and_flipped_faces_do_not_leak)
{
    Mesh soup = {0};
    soup_add(&soup, SHAPE_SPHERE, MIDDLE, vec3_all(15));
    Random random = {.seed = 4};
    for (int i = 0; i < 200; i++) {
        uint32_t *corners = &soup.indices[3 * (random_bits(&random) % soup.triangle_count)], first = corners[0];
        corners[0] = corners[1];
        corners[1] = i % 2 ? first : corners[1];
    }
    assert_float_equal(worst_error(&soup, ball), 0, CLOSE);
}

static double aligned_box(Vec3 point)
{
    return box_distance(point, vec3_all(22), vec3_all(12));
}

TEST(rays_through_edges_and_corners_count_once)
{
    Mesh soup = {0};
    soup_add(&soup, SHAPE_CUBE, vec3_all(22), vec3_all(12));
    assert_float_equal(worst_error(&soup, aligned_box), 0,
                       1.5); // Samples on a face may go to either side, which blunts edges.
}

static double thickened_sheet(Vec3 point)
{
    Vec3 offset = vec3_sub(point, MIDDLE);
    return vec3_length(offset) < 9 ? 0.87 - fabs(offset.y) : NAN;
}

TEST(a_sheet_is_thickened)
{
    Mesh soup = {0};
    soup_add(&soup, SHAPE_CUBE, MIDDLE, vec3(12, 0, 12));
    soup_add(&soup, SHAPE_CUBE, vec3_all(5), vec3_all(2.5));
    assert_float_equal(worst_error(&soup, thickened_sheet), 0, CLOSE);
}

static double thickened_speck(Vec3 point)
{
    return 0.87 - vec3_length(vec3_sub(point, MIDDLE));
}

TEST(a_speck_between_the_samples_is_kept)
{
    Mesh soup = {0};
    soup_add(&soup, SHAPE_CUBE, MIDDLE, vec3_all(0.001));
    assert_float_equal(worst_error(&soup, thickened_speck), 0, 0.87);
}

// Lines that have nothing in common, some with no source at all, are the worst case for the search that they share.
TEST(the_lower_envelope_is_what_trying_every_source_finds)
{
    enum { LONGEST = 70 };
    for (Random random = {.seed = 0}; random.seed < 400; random.seed++) {
        int length = 1 + (int)random.seed % LONGEST, count = 1 + (int)(random_bits(&random) % LANES);
        float from[LONGEST * LANES], to[LONGEST * LANES];
        for (int i = 0; i < length * count; i++) {
            from[i] = random_bits(&random) % (1 + random.seed / 4) ? NO_DISTANCE : (float)(random_bits(&random) % 900);
            to[i] = 1000;
        }
        DistanceLines lines = {from,  to,  random.seed % 2 ? 1 : count, random.seed % 2 ? length : 1, length,
                               count, true};
        SIMD(lines_lower_envelope)(lines);
        for (int i = 0; i < length * count; i++) {
            int sample = i % length;
            ptrdiff_t start = i / length * lines.across;
            float least = 1000;
            for (int source = 0; source < length; source++)
                least = MIN(least, from[start + source * lines.along] + (float)((sample - source) * (sample - source)));
            assert_true(to[start + sample * lines.along] == least);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_field_is_the_true_distance_either_way_out),
        cmocka_unit_test(the_lower_envelope_is_what_trying_every_source_finds),
        cmocka_unit_test(a_cavity_stays_empty),
        cmocka_unit_test(buried_faces_leave_no_trace),
        cmocka_unit_test(holes_and_flipped_faces_do_not_leak),
        cmocka_unit_test(rays_through_edges_and_corners_count_once),
        cmocka_unit_test(a_sheet_is_thickened),
        cmocka_unit_test(a_speck_between_the_samples_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
