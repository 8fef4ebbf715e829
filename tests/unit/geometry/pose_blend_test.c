#include "geometry/morph/pose_blend.h"

#include "base/compute.h"
#include "base/hash.h"
#include "base/simd.h"
#include "geometry/morph/pairing.h"
#include "geometry/morph/shapes.h"
#include "geometry/triangle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/morph_checks.h"

static Mesh built(Shape shape)
{
    Mesh mesh;
    assert_succeeds(shape_build(shape, &mesh, &err));
    return mesh;
}

static Mesh twisted(Shape shape, double twist, double scale)
{
    Mesh mesh = built(shape);
    for (float *point = mesh.positions; point < mesh.positions + 3 * (size_t)mesh.vertex_count; point += 3) {
        double cosine = cos(twist * point[0]), sine = sin(twist * point[0]);
        vec3_store(point,
                   vec3_scale(vec3(point[0], cosine * point[1] - sine * point[2], sine * point[1] + cosine * point[2]),
                              scale));
    }
    return mesh;
}

// For a mesh in which exactly the corners that share a vertex share a normal.
static void assert_normals_are_area_weighted(const Mesh *mesh)
{
    Vec3 *sums = test_calloc(mesh->vertex_count, sizeof *sums);
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        Vec3 edges[2];
        triangle_edges(mesh->positions, &mesh->indices[corner - corner % 3], edges);
        sums[mesh->indices[corner]] = vec3_add(sums[mesh->indices[corner]], vec3_cross(edges[0], edges[1]));
    }
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        assert_true(vec3_length(vec3_sub(vec3_normalize(sums[vertex]), vec3_load(&mesh->normals[3 * vertex]))) < 1e-4);
    test_free(sums);
}

// Makes all that a frame needs, from nothing.
static bool blend(const Mesh poses[2], double t, Mesh *out, Error *err)
{
    PoseTopology topology;
    if (!pose_topology_create(mesh_list_of(poses, 2), false, &topology, err))
        return false;
    Pose from = {0}, to = {0};
    bool ok = pose_create(&topology, &poses[0], &from, err) && pose_create(&topology, &poses[1], &to, err);
    NormalTerms *terms = ok ? pose_normal_terms(&topology, from.positions, to.positions, err) : NULL;
    ok = terms && pose_blend(&topology, (PosePair){&from, &to, terms}, t, out, err);
    mem_free(terms);
    pose_free(&to);
    pose_free(&from);
    pose_topology_free(&topology);
    return ok;
}

static Mesh frame_of(Mesh from, Mesh to, double t)
{
    Mesh frame = {0};
    assert_succeeds(blend((Mesh[]){from, to}, t, &frame, &err));
    return frame;
}

TEST(normals_are_those_of_the_blended_mesh_at_any_scale)
{
    for (int exponent = -24; exponent <= 24; exponent += 24) {
        Mesh from = twisted(SHAPE_TORUS, 0, pow(10, exponent)), to = twisted(SHAPE_TORUS, 1.2, 3 * pow(10, exponent));
        for (int quarter = 0; quarter <= 4; quarter++) {
            Mesh frame = frame_of(from, to, quarter / 4.0);
            assert_int_equal(frame.vertex_count, from.vertex_count);
            assert_normals_are_area_weighted(&frame);
            if (quarter % 4 == 0)
                assert_memory_equal(frame.positions, (quarter ? to : from).positions, mem_size(from.positions));
            mesh_free(&frame);
        }
        mesh_free(&from);
        mesh_free(&to);
    }
}

TEST(hard_edges_are_split_after_the_points)
{
    Mesh from = built(SHAPE_CUBE), to = twisted(SHAPE_CUBE, 0.4, 1);
    Mesh frame = frame_of(from, to, 0.7);
    assert_int_equal(frame.vertex_count, 24);
    assert_int_equal(mesh_point_count(&frame), 8);
    assert_normals_are_area_weighted(&frame);
    for (size_t corner = 0; corner < 36; corner++)
        assert_int_equal(mesh_point_of(&frame, frame.indices[corner]), from.indices[corner]);
    mesh_free(&frame);
    mesh_free(&from);
    mesh_free(&to);
}

TEST(frames_do_not_depend_on_threads_or_instruction_set)
{
    Mesh from = built(SHAPE_KNOT), to = twisted(SHAPE_KNOT, 2, 1);
    Mesh expected = frame_of(from, to, 0.3);
    bool had_avx2 = simd_use_avx2;
    simd_use_avx2 = false;
    compute_set_threads(7);
    Mesh frame = frame_of(from, to, 0.3);
    compute_set_threads(1);
    simd_use_avx2 = had_avx2;
    assert_meshes_equal(&frame, &expected);
    mesh_free(&frame);
    mesh_free(&expected);
    mesh_free(&from);
    mesh_free(&to);
}

// Cuts each of the shape's quads along its other diagonal; they are pairs of triangles (a, b, c), (a, c, d).
static void cut_the_other_way(Mesh *mesh, size_t quads)
{
    for (uint32_t *quad = mesh->indices; quad < mesh->indices + 6 * quads; quad += 6) {
        quad[2] = quad[5];
        quad[3] = quad[1];
    }
}

static void shuffle_points(Mesh *mesh, Random *random)
{
    uint32_t *numbers = test_calloc(mesh->vertex_count, sizeof *numbers);
    for (uint32_t point = 0; point < mesh->vertex_count; point++) {
        uint32_t other = (uint32_t)(random_bits(random) % (point + 1));
        numbers[point] = numbers[other];
        numbers[other] = point;
    }
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++)
        mesh->indices[corner] = numbers[mesh->indices[corner]];
    float *positions = mesh->positions;
    assert_succeeds(mesh->positions = mem_alloc(mesh->vertex_count, 3 * sizeof(float), &err));
    for (size_t point = 0; point < mesh->vertex_count; point++)
        memcpy(&mesh->positions[3 * (size_t)numbers[point]], &positions[3 * point], 3 * sizeof(float));
    mem_free(positions);
    test_free(numbers);
}

static bool pair_up(const Mesh *first, const Mesh *second)
{
    PointOrder order;
    assert_succeeds(meshes_compare_order(first, second, &order, &err));
    return order != ORDER_DIFFERS;
}

TEST(poses_pair_up_however_quads_are_cut_but_not_once_shuffled)
{
    Mesh torus = built(SHAPE_TORUS), other = built(SHAPE_TORUS);
    cut_the_other_way(&other, other.triangle_count / 2);
    assert_true(pair_up(&torus, &other));
    shuffle_points(&other, &(Random){.seed = 1});
    assert_false(pair_up(&torus, &other));
    mesh_free(&torus);
    mesh_free(&other);
}

TEST(a_shuffled_cube_seldom_passes_for_a_pose)
{
    Mesh cube = built(SHAPE_CUBE), other = built(SHAPE_CUBE);
    Random random = {.seed = 2};
    int fooled = 0;
    for (int round = 0; round < 1000; round++) {
        shuffle_points(&other, &random);
        fooled += pair_up(&cube, &other);
    }
    assert_in_range(fooled, 0, 30); // Some orders leave most of its faces as they were.
    mesh_free(&cube);
    mesh_free(&other);
}

static bool pair_and_blend(void *context, Error *err)
{
    const Mesh *meshes = context;
    Mesh frame = {0};
    bool done = blend(meshes, 0.5, &frame, err);
    mesh_free(&frame);
    return done;
}

TEST(each_failed_allocation_is_survived)
{
    Mesh meshes[] = {built(SHAPE_CUBE), built(SHAPE_CUBE)};
    mesh_set_attribute(&meshes[0], &attribute_uv, mem_alloc_zeroed(16, sizeof(float), &(Error){0}));
    mesh_set_attribute(&meshes[0], &attribute_color, mem_alloc_zeroed(8, sizeof(Color), &(Error){0}));
    cut_the_other_way(&meshes[1], 4);
    assert_survives_each_failed_allocation(pair_and_blend, meshes);
    shuffle_points(&meshes[1], &(Random){.seed = 3});
    memcpy(meshes[0].positions, meshes[0].positions + 3 * 7, 3 * sizeof(float)); // A point to be parted again.
    assert_survives_each_failed_allocation(pair_and_blend, meshes);
    mesh_free(&meshes[0]);
    mesh_free(&meshes[1]);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normals_are_those_of_the_blended_mesh_at_any_scale),
        cmocka_unit_test(hard_edges_are_split_after_the_points),
        cmocka_unit_test(frames_do_not_depend_on_threads_or_instruction_set),
        cmocka_unit_test(poses_pair_up_however_quads_are_cut_but_not_once_shuffled),
        cmocka_unit_test(a_shuffled_cube_seldom_passes_for_a_pose),
        cmocka_unit_test(each_failed_allocation_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
