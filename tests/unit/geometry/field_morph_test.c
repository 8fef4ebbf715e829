#include "geometry/morph/field_morph.h"

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/morph/alignment.h"
#include "geometry/morph/shapes.h"
#include "geometry/morph/skeleton.h"
#include "geometry/morph/steps.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/morph_checks.h"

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

static Solid solid_of(Shape shape, Vec3 centre, double radius)
{
    AffineTransform transform = TRANSFORM_IDENTITY;
    transform_rescale(&transform, vec3_all(0), radius, centre);
    Solid solid;
    assert_succeeds(solid_from_mesh(&shapes[shape], &transform, (int[]){64, 64, 64}, &solid, &err));
    return solid;
}

TEST(transport_from_a_ball_to_a_shell_is_the_known_radial_map)
{
    Vec3 centre = vec3_all(31.5);
    Solid solid = solid_of(SHAPE_SPHERE, centre, 28);
    assert_float_equal(solid.volume, 4 * M_PI / 3 * pow(28, 3), 0.005 * solid.volume);
    static CoarseVoxels ball, shell;
    assert_succeeds(coarse_voxels_fill(&solid, &ball, &err));
    grid_free(&solid.sdf);
    shell = ball;
    double left = 0, hole = 18;
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
        left += shell.masses[voxel] *= CLAMP(
            0.5 + (vec3_length(vec3_sub(coarse_to_grid(&shell, coarse_coordinates(voxel)), centre)) - hole) / 2, 0, 1);
    for (int voxel = 0; voxel < COARSE_COUNT; voxel++)
        shell.masses[voxel] /= left;

    Transport transport;
    assert_succeeds(transport_solve(&ball, &shell, &transport, &err));
    double error = 0, moved = 0;
    for (size_t i = 0; i < transport.counts[0]; i++) {
        const MassSample *sample = &transport.samples[0][i];
        Vec3 start = vec3_sub(vec3_load(sample->ends[0]), centre), end = vec3_sub(vec3_load(sample->ends[1]), centre);
        // The same share of the volume lies within a sample's radius at both ends.
        double radius = cbrt(pow(hole, 3) + pow(vec3_length(start), 3) * (1 - pow(hole / 28, 3)));
        error += sample->mass * vec3_length(vec3_add_scaled(end, vec3_normalize(start), -radius));
        moved += sample->mass * (radius - vec3_length(start));
    }
    assert_true(moved > 2 && error < 0.3);
    transport_free(&transport);
}

TEST(transport_across_the_whole_box_stays_finite)
{
    static CoarseVoxels voxels[2];
    for (int side = 0; side < 2; side++) {
        voxels[side].box = (Box){vec3_all(3.5), vec3_all(59.5)};
        voxels[side].masses[0] = side ? 0.01 : 0.99;
        voxels[side].masses[COARSE_COUNT - 1] = 1 - voxels[side].masses[0];
    }
    Transport transport;
    assert_succeeds(transport_solve(&voxels[0], &voxels[1], &transport, &err));
    for (int axis = 0; axis < 3; axis++)
        assert_float_equal(transport.samples[0][0].ends[1][axis], 58, 2);
    transport_free(&transport);
}

TEST(a_ring_has_a_centre_line_and_a_ball_has_no_limb)
{
    Vec3 centre = vec3_all(31.5);
    Solid ring = solid_of(SHAPE_TORUS, centre, 28), ball = solid_of(SHAPE_SPHERE, centre, 28);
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
    grid_free(&ring.sdf);
    grid_free(&ball.sdf);
}

// All that the frames between two meshes need. It starts as {0}.
typedef struct TwoSolids {
    Alignment alignment;
    Solid solids[2];
    FieldPair pair;
} TwoSolids;

static bool set_up(const Mesh meshes[2], AlignOptions options, TwoSolids *out, Error *err)
{
    const Alignment *alignment = &out->alignment;
    bool ok = alignment_create(mesh_list_of(meshes, 2), &options, &out->alignment, err);
    for (int i = 0; ok && i < 2; i++)
        ok = solid_from_mesh(&meshes[i], &alignment->transforms[i], alignment->layout.samples, &out->solids[i], err);
    return ok &&
           field_pair_create((const Solid *[]){&out->solids[0], &out->solids[1]}, options.resolution, &out->pair, err);
}

static void tear_down(TwoSolids *morph)
{
    mem_free(morph->alignment.transforms);
    grid_free(&morph->solids[0].sdf);
    grid_free(&morph->solids[1].sdf);
    field_pair_free(&morph->pair);
}

static FieldMoment moment_of(const TwoSolids *morph, double t)
{
    return (FieldMoment){&morph->alignment.layout, {&morph->solids[0], &morph->solids[1]}, &morph->pair, t, false};
}

static Mesh knot_to_torus(void)
{
    TwoSolids morph = {0};
    AlignOptions options = {(Vec3[2]){[1] = {{20, 30, 0}}}, ALIGN_TURN, 45};
    assert_succeeds(set_up((Mesh[]){shapes[SHAPE_KNOT], shapes[SHAPE_TORUS]}, options, &morph, &err));
    FieldMoment moment = moment_of(&morph, 0.4);
    Mesh mesh;
    assert_succeeds(field_morph_mesh(&moment, &mesh, &err));
    tear_down(&morph);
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

static Mesh triangle_of(const float corners[9])
{
    Mesh mesh;
    assert_succeeds(mesh_alloc(3, 1, &mesh, &err));
    memcpy(mesh.positions, corners, 9 * sizeof *corners);
    memcpy(mesh.indices, (uint32_t[]){0, 1, 2}, 3 * sizeof *mesh.indices);
    return mesh;
}

static bool set_up_and_tear_down(void *meshes, Error *err)
{
    TwoSolids morph = {0};
    bool done = set_up(meshes, (AlignOptions){unturned, ALIGN_FIT, 16}, &morph, err);
    tear_down(&morph);
    return done;
}

static bool make_frames(void *context, Error *err)
{
    const TwoSolids *morph = context;
    FieldMoment between = moment_of(morph, 0.5), end = {between.layout, .solids = {&morph->solids[1]}};
    Mesh mesh = {0};
    Grid grid = {0};
    bool done = field_morph_mesh(&between, &mesh, err) && field_morph_grid(&end, &grid, err);
    mesh_free(&mesh);
    grid_free(&grid);
    return done;
}

static bool align_by_turning(void *meshes, Error *err)
{
    Alignment alignment;
    bool done = alignment_create(mesh_list_of(meshes, 2), &(AlignOptions){unturned, ALIGN_TURN, 16}, &alignment, err);
    mem_free(alignment.transforms);
    return done;
}

TEST(each_failed_allocation_is_survived)
{
    // One small triangle keeps down both the number of allocations and the work before each.
    Mesh triangle = triangle_of((float[]){0, 0, 0, 1, 0, 0, 0, 0.05f, 0}), twice[] = {triangle, triangle};
    assert_survives_each_failed_allocation(set_up_and_tear_down, twice);
    TwoSolids morph = {0};
    assert_succeeds(set_up(twice, (AlignOptions){unturned, ALIGN_FIT, 16}, &morph, &err));
    assert_survives_each_failed_allocation(make_frames, &morph);
    tear_down(&morph);
    assert_survives_each_failed_allocation(align_by_turning, twice);
    mesh_free(&triangle);
}

TEST(a_mesh_with_no_extent_is_refused)
{
    Mesh dot = triangle_of((float[]){1, 2, 3, 1, 2, 3, 1, 2, 3});
    assert_fails_with(align_by_turning((Mesh[]){shapes[SHAPE_CUBE], dot}, &err), ERROR_INVALID, "mesh 2 has no extent");
    mesh_free(&dot);
}

static void count_visits(void *context, GridStrip strip)
{
    atomic_int(*visits)[100] = context;
    for (int row = strip.first_row; row < strip.end_row; row++)
        visits[strip.plane][row]++;
}

TEST(strips_cover_each_row_once_and_stay_small)
{
    for (size_t row_samples = 1; row_samples < 1000000; row_samples *= 3) {
        atomic_int visits[2][100] = {0};
        assert_succeeds(parallel_strips(2, 100, row_samples, count_visits, visits, &err));
        for (int i = 0; i < 200; i++)
            assert_int_equal(visits[i / 100][i % 100], 1);
        assert_true((size_t)(strip_height(100, row_samples) - 1) * row_samples <= 65536);
    }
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
        cmocka_unit_test(strips_cover_each_row_once_and_stay_small),
    };
    return cmocka_run_group_tests(tests, build_shapes, NULL);
}
