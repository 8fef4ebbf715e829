#include "geometry/finish/simplify.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/field/field_mesh.h"
#include "geometry/mesher/march.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/triangle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/mesh_distance.h"
#include "tests/unit/support/random_field.h"

typedef struct Simplified {
    Mesh mesh;
    uint32_t *sources;
    Notes notes;
} Simplified;

static Simplified simplified(const Mesh *mesh, SimplifyLimits limits)
{
    Simplified out = {0};
    assert_succeeds(mesh_simplify(mesh, limits, &out.mesh, &out.sources, &out.notes, &err));
    return out;
}

static Simplified simplified_to(const Mesh *mesh, uint32_t triangles)
{
    return simplified(mesh, (SimplifyLimits){.max_triangles = triangles});
}

static void simplified_free(Simplified *result)
{
    mesh_free(&result->mesh);
    mem_free(result->sources);
}

// Solid where `field` is positive, in a cube of `cells` around zero.
static Mesh mesh_of(double (*field)(Vec3), int cells, bool closed, Cut *cut)
{
    Grid grid;
    Mesh mesh;
    int side = cells + 1;
    assert_succeeds(grid_alloc((int[]){side, side, side}, false, &grid, &err));
    grid.origin = vec3_all(-cells / 2.0);
    for (int i = 0; i < side * side * side; i++) {
        int at[] = {i % side, i / side % side, i / side / side};
        grid.values[i] = (float)field(vec3_add(grid.origin, vec3(at[0], at[1], at[2])));
    }
    assert_succeeds(march_grid(&grid, (Isosurface){.closed = closed}, &mesh, &err));
    if (cut)
        *cut = cut_at_grid(&grid, mesh.origin);
    grid_free(&grid);
    return mesh;
}

static double ball(Vec3 p)
{
    return 14.3 - vec3_length(p);
}

static double hills(Vec3 p)
{
    return 3 * sin(p.x / 7) * cos(p.z / 5) + 0.3 - p.y;
}

static double plain(Vec3 p)
{
    return 0.3 - p.y;
}

static double ball_in_dust(Vec3 p)
{
    return MAX(ball(p),
               vec3_length(p) > 18 ? cos(p.x * M_PI / 2) + cos(p.y * M_PI / 2) + cos(p.z * M_PI / 2) - 2.5 : -1);
}

// Tangles, specks and walls a cell thick.
static double static_noise(Vec3 p)
{
    Random random = {.seed = hash_bytes(0, &p, sizeof p)};
    return random_between(&random, -1, 1) + 1.5 * sin(p.x / 3) * sin(p.y / 4 + p.z / 5);
}

static Mesh random_mesh(Random *random, int cells, bool closed)
{
    Mesh mesh = {0};
    while (mesh.triangle_count < 1000) {
        Field field = random_field(random, vec3_all(cells / 2.0), cells / 2.0);
        Region region = {.samples = {cells, cells + 1, cells + 3}, .step = 1};
        mesh_free(&mesh);
        assert_succeeds(field_mesh(&field, &region, closed, &mesh, &err));
        field_free(&field);
    }
    return mesh;
}

static uint32_t *piece_of_each_vertex(const Mesh *mesh)
{
    uint32_t *pieces = calloc(mesh->vertex_count, sizeof *pieces);
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        pieces[vertex] = vertex;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++)
        sets_join(pieces, mesh->indices[corner], mesh->indices[corner - corner % 3]);
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        pieces[vertex] = sets_root(pieces, vertex);
    return pieces;
}

// As many pieces, each of which has lost two triangles for each vertex, and so has kept its Euler characteristic.
static void assert_same_topology(const Mesh *mesh, const Simplified *result)
{
    const Mesh *out = &result->mesh;
    MeshFaults before = mesh_faults(mesh), after = mesh_faults(out);
    assert_int_equal(after.open_edges, before.open_edges);
    assert_int_equal(after.non_manifold_edges + after.flat_triangles + after.unused_vertices + after.bad_normals, 0);

    uint32_t *pieces = piece_of_each_vertex(mesh), *new_pieces = piece_of_each_vertex(out);
    int *balance = calloc(mesh->vertex_count, sizeof *balance), piece_count = 0;
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        balance[pieces[vertex]] += 2;
        piece_count += pieces[vertex] == vertex;
    }
    for (uint32_t vertex = 0; vertex < out->vertex_count; vertex++) {
        balance[pieces[result->sources[vertex]]] -= 2;
        piece_count -= new_pieces[vertex] == vertex;
    }
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++)
        balance[pieces[mesh->indices[3 * triangle]]]--;
    for (size_t triangle = 0; triangle < out->triangle_count; triangle++)
        balance[pieces[result->sources[out->indices[3 * triangle]]]]++;
    assert_int_equal(piece_count, 0);
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++)
        assert_int_equal(balance[vertex], 0);
    free(pieces);
    free(new_pieces);
    free(balance);
}

static void assert_count_met_or_noted(const Simplified *result, uint32_t target)
{
    assert_true(result->mesh.triangle_count + 1 >= target);
    assert_int_equal(result->notes.count, result->mesh.triangle_count > target);
}

TEST(random_fields_keep_their_topology_and_give_the_same_bytes_however_they_run)
{
    Random random = {.seed = 1};
    bool had_avx2 = simd_use_avx2;
    int met = 0, rounds = 30;
    for (int round = 0; round < rounds; round++) {
        Mesh mesh =
            round ? random_mesh(&random, round % 5 ? 28 : 64, round % 2) : mesh_of(static_noise, 28, true, NULL);
        SimplifyLimits limits = {.max_triangles = mesh.triangle_count * exp(random_between(&random, -3.5, 0))};
        limits.max_error = round % 7 == 3 ? 2 : 0;
        compute_set_threads(1);
        Simplified result = simplified(&mesh, limits);
        assert_same_topology(&mesh, &result);
        assert_count_met_or_noted(&result, limits.max_triangles);
        met += !result.notes.count;

        compute_set_threads(round % 2 ? 2 : 5);
        simd_use_avx2 = had_avx2 && round % 3;
        Simplified other = simplified(&mesh, limits);
        simd_use_avx2 = had_avx2;
        assert_meshes_equal(&result.mesh, &other.mesh);
        simplified_free(&other);
        simplified_free(&result);
        mesh_free(&mesh);
    }
    assert_true(met > rounds / 2);
}

TEST(max_error_holds_both_ways_and_is_used_up)
{
    Random random = {.seed = 2};
    for (int round = 0; round < 16; round++) {
        Mesh mesh = round % 4 ? random_mesh(&random, 16, round % 2) : mesh_of(static_noise, 10, round % 8, NULL);
        double limit = exp(random_between(&random, log(0.05), log(1.5)));
        Simplified result = simplified(&mesh, (SimplifyLimits){.max_error = limit});
        assert_same_topology(&mesh, &result);
        double error = mesh_distance(&mesh, &result.mesh, 0.3).greatest;
        if (error > limit || error < limit / 2)
            fail_msg("round %d strays by %g where %g is allowed", round, error, limit);
        simplified_free(&result);
        mesh_free(&mesh);
    }
}

TEST(with_both_limits_the_error_wins)
{
    Mesh mesh = mesh_of(ball, 32, true, NULL);
    Simplified loose = simplified(&mesh, (SimplifyLimits){.max_triangles = 500, .max_error = 1});
    assert_int_equal(loose.mesh.triangle_count, 500);
    Simplified tight = simplified(&mesh, (SimplifyLimits){.max_triangles = 500, .max_error = 0.05});
    assert_true(mesh_distance(&mesh, &tight.mesh, 0.5).greatest <= 0.05);
    assert_non_null(strstr(tight.notes.text[0], "max_error"));
    simplified_free(&loose);
    simplified_free(&tight);
    mesh_free(&mesh);
}

TEST(a_ball_stays_round_in_any_units)
{
    for (int exponent = -12; exponent <= 12; exponent += 12) {
        Mesh mesh = mesh_of(ball, 32, true, NULL);
        double unit = pow(10, exponent);
        for (size_t i = 0; i < 3 * (size_t)mesh.vertex_count; i++)
            mesh.positions[i] *= (float)unit;
        Simplified result = simplified_to(&mesh, 400);
        assert_int_equal(result.mesh.triangle_count, 400);
        assert_true(mesh_distance(&mesh, &result.mesh, unit).greatest < 0.45 * unit);
        assert_true(fabs(mesh_measure_volume(&result.mesh) / mesh_measure_volume(&mesh) - 1) < 0.015);
        simplified_free(&result);
        mesh_free(&mesh);
    }
}

TEST(a_count_that_the_pieces_forbid_spares_the_shape)
{
    Mesh mesh = mesh_of(ball_in_dust, 44, true, NULL);
    Simplified result = simplified_to(&mesh, 100);
    assert_same_topology(&mesh, &result);
    assert_non_null(strstr(result.notes.text[0], "pieces"));
    assert_true(result.mesh.triangle_count < mesh.triangle_count / 2);
    assert_true(mesh_distance(&mesh, &result.mesh, 1).greatest < 1);
    simplified_free(&result);
    mesh_free(&mesh);
}

TEST(borders_stay_exactly_and_gain_no_edge)
{
    Cut cut;
    Mesh mesh = mesh_of(hills, 96, false, &cut);
    Simplified result = simplified_to(&mesh, 1200);
    assert_count_met_or_noted(&result, 1200);
    const Mesh *out = &result.mesh;
    size_t border_edges = mesh_faults(&mesh).open_edges, on_border = 0, along_border = 0;
    for (size_t vertex = 0; vertex < out->vertex_count; vertex++) {
        const float *source = mesh.positions + 3 * (size_t)result.sources[vertex];
        if (cut_touches(&cut, source)) {
            assert_memory_equal(out->positions + 3 * vertex, source, 3 * sizeof(float));
            on_border++;
        }
    }
    for (size_t corner = 0; corner < 3 * (size_t)out->triangle_count; corner++) {
        size_t from = out->indices[corner], to = out->indices[corner - corner % 3 + (corner + 1) % 3];
        along_border += cut_touches(&cut, out->positions + 3 * from) && cut_touches(&cut, out->positions + 3 * to);
    }
    assert_int_equal(on_border, border_edges);
    assert_in_range(along_border, border_edges, border_edges + 16); // The input has a few across its corners.
    simplified_free(&result);
    mesh_free(&mesh);
}

TEST(caps_cost_few_triangles_and_keep_their_own_normals)
{
    Cut cut;
    Mesh mesh = mesh_of(hills, 96, true, &cut);
    Simplified result = simplified(&mesh, (SimplifyLimits){.max_triangles = 5000, .cut = &cut});
    assert_same_topology(&mesh, &result);
    const Mesh *out = &result.mesh;
    size_t on_caps = 0;
    double smeared = 0;
    for (const uint32_t *corners = out->indices; corners < out->indices + 3 * out->triangle_count; corners += 3) {
        Vec3 normal = triangle_normal(out->positions, corners);
        double least = 1;
        for (int i = 0; i < 3; i++)
            least = MIN(least, vec3_dot(normal, triangle_corner(out->normals, corners, i)));
        smeared += least < 0.8 ? vec3_length(triangle_area_vector(out->positions, corners)) / 2 : 0;
        on_caps += MAX(MAX(fabs(normal.x), -normal.y), fabs(normal.z)) > 0.95;
    }
    assert_in_range(on_caps, 10, 1000); // They have three quarters of the area.
    assert_true(smeared < 0.02 * mesh_measure_area(out));
    simplified_free(&result);
    mesh_free(&mesh);
}

static uint8_t disc_shade(Vec3 p)
{
    return (uint8_t)(255 * CLAMP(20.5 - hypot(p.x, p.z), 0, 1));
}

TEST(attributes_come_along_and_edges_between_colours_are_kept)
{
    Mesh mesh = mesh_of(plain, 64, false, NULL);
    assert_succeeds(mesh_add_attribute(&mesh, &attribute_color, &err) &&
                    mesh_add_attribute(&mesh, &attribute_uv, &err));
    for (size_t vertex = 0; vertex < mesh.vertex_count; vertex++) {
        mesh_colors(&mesh)[vertex] = (Color){0, disc_shade(vec3_load(mesh.positions + 3 * vertex)), 0, 255};
        mesh_uvs(&mesh)[2 * vertex] = mesh_uvs(&mesh)[2 * vertex + 1] = (float)vertex;
    }
    Simplified result = simplified_to(&mesh, 700);
    const Mesh *out = &result.mesh;
    for (size_t vertex = 0; vertex < out->vertex_count; vertex++)
        assert_true(mesh_uvs(out)[2 * vertex + 1] == (float)result.sources[vertex]);
    double blurred = 0;
    for (const uint32_t *corners = out->indices; corners < out->indices + 3 * out->triangle_count; corners += 3) {
        const Color *colors = mesh_colors(out);
        if (colors[corners[0]].green != colors[corners[1]].green ||
            colors[corners[0]].green != colors[corners[2]].green)
            blurred += vec3_length(triangle_area_vector(out->positions, corners)) / 2;
    }
    assert_true(blurred < 6 * (2 * M_PI * 20)); // A band six cells wide. With no care for colour it would be 15.
    simplified_free(&result);
    mesh_free(&mesh);
}

TEST(parts_and_split_vertices_survive)
{
    Mesh whole = mesh_of(ball, 32, true, NULL), mesh;
    uint32_t points = whole.vertex_count, half = whole.triangle_count / 2, corner = 300, point = whole.indices[corner];
    assert_succeeds(mesh_alloc(points + 1, whole.triangle_count, &mesh, &err));
    for (size_t vertex = 0; vertex <= points; vertex++) {
        vec3_store(mesh.positions + 3 * vertex, vec3_load(whole.positions + 3 * (vertex < points ? vertex : point)));
        vec3_store(mesh.normals + 3 * vertex, vec3_load(whole.normals + 3 * (vertex < points ? vertex : point)));
    }
    memcpy(mesh.indices, whole.indices, mem_size(mesh.indices));
    mesh.indices[corner] = points;
    MeshPart parts[] = {{"back", .triangle_count = half},
                        {"front", half, .triangle_count = whole.triangle_count - half}};
    assert_succeeds((mesh.parts = mem_copy(parts, mesh.part_count = 2, sizeof *parts, &err)));
    assert_succeeds((mesh.split_from = mem_copy(&point, mesh.split_count = 1, sizeof point, &err)));

    Simplified result = simplified_to(&mesh, 400);
    const Mesh *out = &result.mesh;
    assert_int_equal(out->split_count, 1);
    assert_int_equal(result.sources[out->split_from[0]], point);
    assert_int_equal(result.sources[out->vertex_count - 1], points);
    assert_int_equal(out->part_count, 2);
    assert_string_equal(out->parts[1].name, "front");
    assert_int_equal(out->parts[1].first_triangle, out->parts[0].triangle_count);
    assert_int_equal(out->parts[0].triangle_count + out->parts[1].triangle_count, 400);
    for (size_t i = 0; i < 3 * (size_t)out->triangle_count; i++) {
        float z = out->positions[3 * (size_t)out->indices[i] + 2];
        assert_true(i / 3 < out->parts[1].first_triangle ? z < 1.5 : z > -1.5);
    }
    simplified_free(&result);
    mesh_free(&mesh);
    mesh_free(&whole);
}

TEST(a_broken_mesh_comes_out_no_worse)
{
    Random random = {.seed = 3};
    for (int round = 0; round < 12; round++) {
        Mesh mesh = mesh_of(ball, 32, true, NULL);
        for (int i = 0; i < (round < 10 ? 40 : 20000); i++) {
            uint32_t *corners = mesh.indices + 3 * (random_bits(&random) % mesh.triangle_count);
            uint32_t stranger = i % 2 ? 0 : random_bits(&random) % mesh.vertex_count;
            if (round % 4 == 3 && i % 8 == 0)
                mesh.positions[3 * (size_t)stranger] = (float[]){NAN, INFINITY, 1e30f}[i % 3];
            else if (i % 3 == 0)
                memmove(corners, mesh.indices + 3 * (size_t)stranger, 3 * sizeof *corners);
            else
                corners[0] = i % 5 ? stranger : corners[1];
        }
        Simplified result = simplified(&mesh, (SimplifyLimits){.max_triangles = 2000, .max_error = round % 2});
        MeshFaults before = mesh_faults(&mesh), after = mesh_faults(&result.mesh);
        assert_true(round >= 10 || result.mesh.triangle_count < mesh.triangle_count / 2);
        assert_true(after.non_manifold_edges <= before.non_manifold_edges);
        assert_true(after.flat_triangles <= before.flat_triangles);
        assert_int_equal(after.unused_vertices, 0);
        simplified_free(&result);
        mesh_free(&mesh);
    }
}

TEST(vertices_that_all_coincide_are_left_alone)
{
    Mesh mesh;
    assert_succeeds(mesh_alloc(90000, 30000, &mesh, &err));
    memset(mesh.positions, 0, mem_size(mesh.positions));
    memset(mesh.normals, 0, mem_size(mesh.normals));
    for (uint32_t i = 0; i < mesh.vertex_count; i++)
        mesh.indices[i] = i;
    Simplified result = simplified_to(&mesh, 10);
    assert_meshes_equal(&mesh, &result.mesh);
    simplified_free(&result);
    mesh_free(&mesh);
}

static bool simplify_once(void *mesh, Error *err)
{
    Simplified result = {0};
    SimplifyLimits limits = {.max_triangles = 500, .max_error = 1, .cut = &(Cut){.has_sides = true}};
    bool ok = mesh_simplify(mesh, limits, &result.mesh, &result.sources, NULL, err);
    simplified_free(&result);
    return ok;
}

TEST(a_failed_allocation_or_a_cancel_leaks_nothing)
{
    compute_set_threads(1);
    Mesh mesh = mesh_of(hills, 20, false, NULL);
    assert_survives_each_failed_allocation(simplify_once, &mesh);
    size_t used = mem_in_use();
    task_switch(&(Task){.canceled = true});
    assert_fails_with(simplify_once(&mesh, &err), ERROR_CANCELED, "");
    task_switch(NULL);
    assert_int_equal(mem_in_use(), used);
    mesh_free(&mesh);
}

TEST(the_stated_memory_is_enough)
{
    compute_set_threads(2);
    Mesh mesh = mesh_of(static_noise, 48, true, NULL);
    mem_set_limit(mem_in_use() + (size_t)mesh.triangle_count * SIMPLIFY_BYTES_PER_TRIANGLE +
                  2 * SIMPLIFY_BYTES_PER_THREAD);
    for (int bounded = 0; bounded < 2; bounded++) {
        Simplified result =
            simplified(&mesh, (SimplifyLimits){.max_triangles = mesh.triangle_count - 500, .max_error = bounded});
        simplified_free(&result);
    }
    mem_set_limit(SIZE_MAX / 4);
    mesh_free(&mesh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_fields_keep_their_topology_and_give_the_same_bytes_however_they_run),
        cmocka_unit_test(max_error_holds_both_ways_and_is_used_up),
        cmocka_unit_test(with_both_limits_the_error_wins),
        cmocka_unit_test(a_ball_stays_round_in_any_units),
        cmocka_unit_test(a_count_that_the_pieces_forbid_spares_the_shape),
        cmocka_unit_test(borders_stay_exactly_and_gain_no_edge),
        cmocka_unit_test(caps_cost_few_triangles_and_keep_their_own_normals),
        cmocka_unit_test(attributes_come_along_and_edges_between_colours_are_kept),
        cmocka_unit_test(parts_and_split_vertices_survive),
        cmocka_unit_test(a_broken_mesh_comes_out_no_worse),
        cmocka_unit_test(vertices_that_all_coincide_are_left_alone),
        cmocka_unit_test(a_failed_allocation_or_a_cancel_leaks_nothing),
        cmocka_unit_test(the_stated_memory_is_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
