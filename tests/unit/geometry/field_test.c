#include "geometry/field/field_mesh.h"

#include "base/compute.h"
#include "base/limits.h"
#include "geometry/field/brick_classifier.h"
#include "geometry/mesher/march.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"

static Vec3 middle_for(int round)
{
    return round % 2 ? vec3(LIMIT_COORDINATE, -LIMIT_COORDINATE, LIMIT_COORDINATE) : vec3_all(0);
}

static Region random_region(Random *random, Vec3 middle, int step)
{
    Region region = {.step = step};
    for (int axis = 0; axis < 3; axis++) {
        region.samples[axis] = (int)random_between(random, 2, axis ? 60 : 30);
        region.origin[axis] =
            (int64_t)middle.at[axis] - step * (int64_t)random_between(random, 0, region.samples[axis]);
    }
    return region;
}

static Grid sampled(const Field *field, Region region)
{
    Grid grid;
    assert_succeeds(field_grid(field, &region, &grid, &err));
    return grid;
}

TEST(culled_and_unculled_meshes_are_identical)
{
    Random random = {.seed = 1};
    int with_surface = 0, with_culling = 0;
    bool had_avx2 = simd_use_avx2;
    for (int round = 0; round < 240; round++) {
        Field field = random_field(&random, middle_for(round), 24);
        Region region = random_region(&random, middle_for(round), 1);
        if (round % 8 < 2) { // Wide enough for several groups of bricks and for tiles of one brick's height.
            region.origin[0] -= 150;
            region.samples[0] += 200;
            region.samples[2] = region.samples[2] / 3 + 2;
        }
        bool closed = round % 3 == 0;
        compute_set_threads(1);
        Grid whole = sampled(&field, region_with_apron(region));
        memcpy(whole.samples, region.samples, sizeof whole.samples);
        whole.apron = true;
        Mesh unculled, culled;
        assert_succeeds(march_grid(&whole, (Isosurface){field.level, .closed = closed}, &unculled, &err));

        compute_set_threads(1 + round % 7);
        simd_use_avx2 = had_avx2 && round % 5;
        assert_succeeds(field_mesh(&field, &region, closed ? MARCH_ALL_CAPS : 0, &culled, &err));
        simd_use_avx2 = had_avx2;
        assert_meshes_equal(&unculled, &culled);

        HeightBand band = field_band(&field, region_bounds(&region), 1);
        with_surface += culled.triangle_count > 0;
        with_culling += culled.triangle_count > 0 && band.last - band.first + 8 < region.samples[1];
        mesh_free(&unculled);
        mesh_free(&culled);
        grid_free(&whole);
        field_free(&field);
    }
    assert_true(with_surface > 150 && with_culling > 20);
}

static void assert_brick_filled(const Grid *grid, float level, const int corner[3], Occupancy occupancy)
{
    const int sides[] = {LANES, BRICK_ROWS, SLAB_PLANES};
    int first[3], end[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = MAX(corner[axis] - STENCIL_REACH, 0);
        end[axis] = MIN(corner[axis] + sides[axis] + STENCIL_REACH, grid->samples[axis]);
    }
    for (int z = first[2]; z < end[2]; z++)
        for (int y = first[1]; y < end[1]; y++)
            for (int x = first[0]; x < end[0]; x++)
                assert_true((*grid_at(grid, x, y, z) > level) == (occupancy == OCCUPANCY_SOLID));
}

TEST(known_bricks_are_filled_as_the_classifier_says)
{
    Random random = {.seed = 6};
    int known = 0, unknown = 0;
    for (int round = 0; round < 200; round++) {
        int step = 1 << round % 3;
        Field field = random_field(&random, middle_for(round), 40 * step);
        Region region = random_region(&random, middle_for(round), step);
        region.samples[0] += 60;
        Grid grid = sampled(&field, region);
        Arena arena = {0};
        FieldSampler *sampler;
        BrickClassifier *classifier = NULL;
        assert_succeeds((sampler = field_sampler_create(&field, &region, &arena, &err)) &&
                        (classifier = brick_classifier_create(sampler, &arena, &err)));
        for (int visit = 0; visit < 6; visit++) {
            int z = (int)random_between(&random, 0, region.samples[2]) / SLAB_PLANES * SLAB_PLANES;
            const Slab *slab;
            assert_succeeds(slab = brick_classifier_slab(classifier, z, &err));
            for (int y = roundup(slab->rows.first, BRICK_ROWS); y + BRICK_ROWS <= slab->rows.end; y += BRICK_ROWS) {
                for (int x = 0; x < region.samples[0]; x += LANES) {
                    Occupancy occupancy = slab->bricks[y / BRICK_ROWS * slab->stride + x / LANES];
                    ++*(occupancy ? &known : &unknown);
                    if (occupancy)
                        assert_brick_filled(&grid, field.level, (int[]){x, y, z}, occupancy);
                }
            }
        }
        arena_free(&arena);
        grid_free(&grid);
        field_free(&field);
    }
    assert_true(known > 3000 && unknown > 3000);
}

// The plane is one tile, so it is left with the sum of only some of the nodes.
TEST(a_cancel_stops_the_sampling_of_a_costly_plane_at_once)
{
    Field field = {0};
    Noise noise = noise_make((NoiseSpec){NOISE_CELLULAR, 1, vec3_all(2), NOISE_MOST_OCTAVES, 0.9, 2, 1});
    FieldNode *sum;
    assert_succeeds(sum = field_add(&field, NULL, (FieldNode){.op = FIELD_ADD}, &err));
    for (int i = 0; i < 20; i++)
        assert_succeeds(field_add(&field, sum, (FieldNode){FIELD_NOISE, .noise = &noise}, &err));
    field_finish(&field);
    Region region = {.samples = {256, BRICK_ROWS, 2}, .step = 1};
    Arena arena = {0};
    FieldSampler *sampler;
    static float whole[256 * BRICK_ROWS], cut_short[256 * BRICK_ROWS];
    assert_succeeds(sampler = field_sampler_create(&field, &region, &arena, &err));
    assert_succeeds(field_sample_plane(sampler, 0, NULL, whole, &err));
    sampler->work = 0;
    Task task = {.canceled = true};
    task_switch(&task);
    assert_fails_with(field_sample_plane(sampler, 0, NULL, cut_short, &err), ERROR_CANCELED, "canceled");
    task_switch(NULL);
    assert_true(cut_short[0] != 0 && cut_short[0] != whole[0]);
    arena_free(&arena);
    field_free(&field);
}

TEST(bounds_hold_every_sample)
{
    Random random = {.seed = 2};
    for (int round = 0; round < 1500; round++) {
        Field field = random_field(&random, middle_for(round), 100);
        edits_free(&field.edits);
        Region region = random_region(&random, middle_for(round), 1);
        for (int axis = 0; axis < 3; axis++)
            region.samples[axis] = region.samples[axis] / 5 + 1;
        Grid grid = sampled(&field, region);
        Intervals bounds;
        SIMD(field_node_bounds)(field.root, &(BoxRow){.first = region_bounds(&region)}, &bounds);
        for (ptrdiff_t i = 0; i < grid_stride(&grid, 3); i++)
            assert_true(grid.values[i] >= bounds.low[0] && grid.values[i] <= bounds.high[0]);
        grid_free(&grid);
        field_free(&field);
    }
}

TEST(a_point_has_one_value_at_every_step)
{
    Random random = {.seed = 3};
    for (int round = 0; round < 60; round++) {
        Field field = random_field(&random, middle_for(round), 24);
        Region fine = random_region(&random, middle_for(round), 1), coarse = fine;
        coarse.step = 2 << round % 3;
        for (int axis = 0; axis < 3; axis++) {
            coarse.origin[axis] += 1;
            coarse.samples[axis] = (fine.samples[axis] - 2) / coarse.step + 1;
        }
        Grid dense = sampled(&field, fine), sparse = sampled(&field, coarse);
        const int *n = coarse.samples, step = coarse.step;
        for (int i = 0; i < n[0] * n[1] * n[2]; i++)
            assert_true(sparse.values[i] ==
                        *grid_at(&dense, 1 + i % n[0] * step, 1 + i / n[0] % n[1] * step, 1 + i / n[0] / n[1] * step));
        grid_free(&dense);
        grid_free(&sparse);
        field_free(&field);
    }
}

static double fade(double t)
{
    return t * t * t * (t * (6 * t - 15) + 10);
}

static double corner_weight(Vec3 place, int corner, Vec3 *offset)
{
    double weight = 1;
    for (int axis = 0; axis < 3; axis++) {
        int side = corner >> axis & 1;
        offset->at[axis] = place.at[axis] - side;
        weight *= side ? fade(place.at[axis]) : 1 - fade(place.at[axis]);
    }
    return weight;
}

// The largest dot product of `d` with any of the twelve gradients.
static double best_edge_gradient(Vec3 d)
{
    return fabs(d.x) + fabs(d.y) + fabs(d.z) - MIN(fabs(d.x), MIN(fabs(d.y), fabs(d.z)));
}

TEST(no_choice_of_gradients_passes_the_bound_on_perlin_noise)
{
    enum { STEPS = 100 };
    double highest = 0;
    for (int i = 0; i < STEPS * STEPS * STEPS; i++) {
        int at[] = {i % STEPS, i / STEPS % STEPS, i / STEPS / STEPS};
        Vec3 place = vec3_scale(vec3(at[0], at[1], at[2]), 0.5 / (STEPS - 1)), d;
        double best = 0;
        for (int corner = 0; corner < 8; corner++) {
            double weight = corner_weight(place, corner, &d);
            best += weight * best_edge_gradient(d);
        }
        highest = MAX(highest, best);
    }
    assert_true(highest > 1.036 && highest < PERLIN_BOUND - 0.003);
}

TEST(no_choice_of_gradients_passes_the_bound_on_curvature)
{
    enum { STEPS = 80 };
    const double h = 1e-4;
    double highest = 0;
    for (int i = 0; i < STEPS * STEPS * STEPS; i++) {
        int at[] = {i % STEPS, i / STEPS % STEPS, i / STEPS / STEPS};
        Vec3 place = vec3_scale(vec3(at[0], at[1], at[2]), 0.5 / (STEPS - 1));
        double best = 0;
        for (int corner = 0; corner < 8; corner++) {
            Vec3 d = {0}, offset; // The second difference along x of what multiplies this corner's gradient.
            for (int side = -1; side <= 1; side++) {
                double weight = corner_weight(vec3_add(place, vec3(side * h, 0, 0)), corner, &offset);
                d = vec3_add_scaled(d, offset, weight * (side ? 1 : -2) / (h * h));
            }
            best += best_edge_gradient(d);
        }
        highest = MAX(highest, best);
    }
    assert_true(highest > 12 && highest < PERLIN_CURVATURE - 0.1);
}

// The gradients are read off the noise itself, so this holds for any hash.
TEST(one_octave_is_the_textbook_blend_of_twelve_edge_gradients)
{
    enum { PERIOD = 16, CELLS = 4, SAMPLES = PERIOD * CELLS + 2 };
    Noise noise = noise_make((NoiseSpec){NOISE_PERLIN, 7, vec3_all(1.0 / PERIOD), 1, 0.5, 2, 1});
    noise.octaves[0].phase = vec3_all(0);
    Field field = {0};
    assert_succeeds(field_add(&field, NULL, (FieldNode){FIELD_NOISE, .noise = &noise}, &err));
    field_finish(&field);
    Grid grid = sampled(&field, (Region){.samples = {SAMPLES, SAMPLES, SAMPLES}, .step = 1});
    Random random = {.seed = 4};
    uint32_t gradients_seen = 0;
    for (int round = 0; round < 2000; round++) {
        int at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = (int)random_between(&random, 0, PERIOD * CELLS);
        Vec3 place = vec3_scale(vec3(at[0] % PERIOD, at[1] % PERIOD, at[2] % PERIOD), 1.0 / PERIOD), offset, gradient;
        double expected = 0;
        for (int corner = 0; corner < 8; corner++) {
            const float *node =
                grid_at(&grid, (at[0] / PERIOD + corner % 2) * PERIOD, (at[1] / PERIOD + corner / 2 % 2) * PERIOD,
                        (at[2] / PERIOD + corner / 4) * PERIOD);
            for (int axis = 0; axis < 3; axis++)
                gradient.at[axis] = roundf(node[grid_stride(&grid, axis)] * PERIOD);
            assert_true(*node == 0 && vec3_dot(gradient, gradient) == 2);
            gradients_seen |= 1u << (int)(13 + gradient.x + 3 * gradient.y + 9 * gradient.z);
            double weight = corner_weight(place, corner, &offset);
            expected += weight * vec3_dot(gradient, offset);
        }
        assert_true(fabs(*grid_at(&grid, at[0], at[1], at[2]) - expected) < 1e-5);
    }
    assert_int_equal(__builtin_popcount(gradients_seen), 12);
    grid_free(&grid);
    field_free(&field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(culled_and_unculled_meshes_are_identical),
        cmocka_unit_test(known_bricks_are_filled_as_the_classifier_says),
        cmocka_unit_test(a_cancel_stops_the_sampling_of_a_costly_plane_at_once),
        cmocka_unit_test(bounds_hold_every_sample),
        cmocka_unit_test(a_point_has_one_value_at_every_step),
        cmocka_unit_test(no_choice_of_gradients_passes_the_bound_on_perlin_noise),
        cmocka_unit_test(no_choice_of_gradients_passes_the_bound_on_curvature),
        cmocka_unit_test(one_octave_is_the_textbook_blend_of_twelve_edge_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
