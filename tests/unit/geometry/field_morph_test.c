#include "geometry/morph/field_morph.h"

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/morph/shapes.h"
#include "geometry/morph/skeleton.h"
#include "geometry/morph/transport.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

#define KNOT_LENGTH 8.54

static Mesh shapes[SHAPE_COUNT];
static const Vec3 unturned[2];

static int build_shapes(__attribute__((unused)) void **state)
{
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++)
        assert_succeeds(shape_build(shape, &shapes[shape], &err));
    return 0;
}

TEST(built_in_shapes_are_closed_and_face_outward)
{
    double volumes[] = {4 * M_PI / 3, 8, 2 * M_PI * M_PI * 0.7 * 0.3 * 0.3, M_PI * 0.2 * 0.2 * KNOT_LENGTH};
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++) {
        Mesh mesh = shapes[shape];
        mesh.normals = mesh.positions; // They have none, and the check reads them.
        MeshFaults faults = mesh_faults(&mesh);
        assert_int_equal(faults.open_edges + faults.non_manifold_edges + faults.flat_triangles + faults.unused_vertices,
                         0);
        assert_float_equal(mesh_measure_volume(&mesh), volumes[shape], 0.01 * volumes[shape]);
    }
}

static Body body_of(Shape shape, Vec3 centre, Vec3 radii)
{
    Transform transform = {{vec3(radii.x, 0, 0), vec3(0, radii.y, 0), vec3(0, 0, radii.z)}, centre};
    Soup soup = {NULL, shapes[shape].indices, shapes[shape].triangle_count};
    int samples[3] = {64, 64, 64};
    Body body = {0};
    assert_succeeds((soup.positions = transform_apply(&transform, &shapes[shape], samples, &err)) &&
                    body_from_soup(&soup, samples, &body, &err));
    mem_free((float *)soup.positions);
    return body;
}

TEST(transport_from_a_ball_to_a_shell_is_the_known_radial_map)
{
    Vec3 centre = vec3_all(31.5);
    Body ball = body_of(SHAPE_SPHERE, centre, vec3_all(28)), shell = body_of(SHAPE_SPHERE, centre, vec3_all(28));
    assert_float_equal(ball.volume, 4 * M_PI / 3 * pow(28, 3), 0.005 * ball.volume);
    double left = 0, hole = 18;
    for (int lot = 0; lot < LOT_COUNT; lot++)
        left += shell.masses[lot] *=
            CLAMP(0.5 + (vec3_length(vec3_sub(body_lot_place(&shell, lot_at(lot)), centre)) - hole) / 2, 0, 1);
    for (int lot = 0; lot < LOT_COUNT; lot++)
        shell.masses[lot] /= left;

    Transport transport;
    assert_succeeds(transport_solve(&ball, &shell, &transport, &err));
    double error = 0, moved = 0;
    for (size_t i = 0; i < transport.counts[0]; i++) {
        const Parcel *parcel = &transport.parcels[0][i];
        Vec3 start = vec3_sub(vec3_load(parcel->ends[0]), centre), end = vec3_sub(vec3_load(parcel->ends[1]), centre);
        // The same share of the volume lies within a parcel's radius at both ends.
        double radius = cbrt(pow(hole, 3) + pow(vec3_length(start), 3) * (1 - pow(hole / 28, 3)));
        error += parcel->mass * vec3_length(vec3_add_scaled(end, vec3_normalize(start), -radius));
        moved += parcel->mass * (radius - vec3_length(start));
    }
    assert_true(moved > 2 && error < 0.3);
    transport_free(&transport);
    body_free(&ball);
    body_free(&shell);
}

TEST(transport_across_the_whole_box_stays_finite)
{
    Body bodies[2];
    for (int side = 0; side < 2; side++) {
        bodies[side] = body_of(SHAPE_CUBE, vec3_all(31.5), vec3_all(28));
        memset(bodies[side].masses, 0, LOT_COUNT * sizeof(double));
        bodies[side].masses[0] = side ? 0.01 : 0.99;
        bodies[side].masses[LOT_COUNT - 1] = 1 - bodies[side].masses[0];
    }
    Transport transport;
    assert_succeeds(transport_solve(&bodies[0], &bodies[1], &transport, &err));
    for (int axis = 0; axis < 3; axis++)
        assert_float_equal(transport.parcels[0][0].ends[1][axis], 58, 2);
    transport_free(&transport);
    body_free(&bodies[0]);
    body_free(&bodies[1]);
}

TEST(a_ring_has_a_centre_line_and_a_ball_has_no_limb)
{
    Vec3 centre = vec3_all(31.5);
    Body ring = body_of(SHAPE_TORUS, centre, vec3_all(28)), ball = body_of(SHAPE_SPHERE, centre, vec3_all(28));
    Skeleton line, point;
    assert_succeeds(skeleton_trace(&ring, 0.5, &line, &err) && skeleton_trace(&ball, 0.5, &point, &err));
    assert_int_equal(point.count, 1);
    unsigned octants = 0;
    for (size_t joint = 0; joint < line.count; joint++) {
        Vec3 offset = vec3_sub(line.joints[joint].place, centre);
        assert_true(hypot(hypot(offset.x, offset.y) - 0.7 * 28, offset.z) < 3);
        octants |= 1u << (int)(4 + 3.999 * atan2(offset.x, offset.y) / M_PI);
    }
    assert_true(__builtin_popcount(octants) >= 7);
    mem_free(line.joints);
    mem_free(point.joints);
    body_free(&ring);
    body_free(&ball);
}

static FieldMorph *morph_between(const Mesh *from, const Mesh *to, int resolution, Error *err)
{
    return field_morph_create(
        &(Arrangement){(const Mesh *[]){from, to}, (Vec3[2]){[1] = {{20, 30, 0}}}, 2, ALIGN_TURN, resolution}, err);
}

static Mesh knot_to_torus(void)
{
    FieldMorph *morph;
    Mesh mesh = {0};
    assert_succeeds((morph = morph_between(&shapes[SHAPE_KNOT], &shapes[SHAPE_TORUS], 45, &err)) &&
                    field_morph_mesh(morph, 0, 0.4, &mesh, &err));
    field_morph_free(morph);
    return mesh;
}

TEST(frames_do_not_depend_on_threads_or_instruction_set)
{
    bool had_avx2 = simd_use_avx2;
    Mesh expected = knot_to_torus();
    assert_mesh_closed(&expected);
    for (int threads = 7; threads >= 2; threads -= 5) { // Downward, since libomp leaks when a team grows.
        compute_set_threads(threads);
        simd_use_avx2 = had_avx2 && threads == 7;
        Mesh mesh = knot_to_torus();
        assert_meshes_equal(&mesh, &expected);
        mesh_free(&mesh);
    }
    compute_set_threads(1);
    mesh_free(&expected);
}

static FieldMorph *morph_into_itself(const Mesh *mesh, Error *err)
{
    return field_morph_create(&(Arrangement){(const Mesh *[]){mesh, mesh}, unturned, 2, ALIGN_FIT, 16}, err);
}

static bool set_up_a_morph(void *mesh, Error *err)
{
    FieldMorph *morph = morph_into_itself(mesh, err);
    bool done = morph != NULL;
    field_morph_free(morph);
    return done;
}

static bool make_frames(void *morph, Error *err)
{
    Mesh mesh = {0};
    Grid grid = {0};
    bool done = field_morph_mesh(morph, 0, 0.5, &mesh, err) && field_morph_grid(morph, 0, 1, &grid, err);
    mesh_free(&mesh);
    grid_free(&grid);
    return done;
}

static bool turn_a_triangle(void *context, Error *err)
{
    Arrangement arrangement = {(const Mesh *[]){context, context}, unturned, 2, ALIGN_TURN, 16};
    return arrangement_lay_out(&arrangement, (Transform[2]){0}, &(Grid){0}, &(Box){0}, err);
}

TEST(each_failed_allocation_is_survived)
{
    // One small triangle keeps down both the number of allocations and the work before each.
    Mesh triangle = {3, 1, .positions = (float[]){0, 0, 0, 1, 0, 0, 0, 0.05f, 0}, .indices = (uint32_t[]){0, 1, 2}};
    assert_survives_each_failed_allocation(set_up_a_morph, &triangle);
    FieldMorph *morph;
    assert_succeeds(morph = morph_into_itself(&triangle, &err));
    assert_survives_each_failed_allocation(make_frames, morph);
    field_morph_free(morph);
    assert_survives_each_failed_allocation(turn_a_triangle, &triangle);
}

TEST(a_mesh_with_no_extent_is_refused)
{
    Mesh dot = {2, 1, .positions = (float[]){1, 2, 3, 9, 9, 9}, .indices = (uint32_t[]){0, 0, 0}};
    assert_fails_with(morph_between(&shapes[SHAPE_CUBE], &dot, 16, &err), ERROR_INVALID, "mesh 2 has no extent");
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_in_shapes_are_closed_and_face_outward),
        cmocka_unit_test(transport_from_a_ball_to_a_shell_is_the_known_radial_map),
        cmocka_unit_test(transport_across_the_whole_box_stays_finite),
        cmocka_unit_test(a_ring_has_a_centre_line_and_a_ball_has_no_limb),
        cmocka_unit_test(frames_do_not_depend_on_threads_or_instruction_set),
        cmocka_unit_test(each_failed_allocation_is_survived),
        cmocka_unit_test(a_mesh_with_no_extent_is_refused),
    };
    return cmocka_run_group_tests(tests, build_shapes, NULL);
}
