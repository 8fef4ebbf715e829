#include "geometry/balls/fluid.h"

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/balls/balls.h"
#include "geometry/balls/neighbourhood.h"
#include "tests/unit/support/check.h"

// From -1 to 1.
static double chance(size_t index, uint64_t seed)
{
    return (double)(hash_mix(index, seed) % 2000001) / 1e6 - 1;
}

// With a spacing of 1, and its first particle at about `corner`.
static Particles lattice(size_t nx, size_t ny, size_t nz, double jitter, Vec3 corner)
{
    Particles particles = {.count = nx * ny * nz};
    assert_succeeds(particles.positions = mem_alloc(particles.count, 3 * sizeof(float), &err));
    for (size_t i = 0; i < particles.count; i++) {
        size_t place[3] = {i % nx, i / nx % ny, i / nx / ny};
        for (size_t axis = 0; axis < 3; axis++)
            particles.positions[3 * i + axis] =
                (float)(corner.at[axis] + (double)place[axis] + jitter * chance(i, axis));
    }
    return particles;
}

static FluidBalls fluid_of(const Particles *particles)
{
    FluidBalls fluid;
    assert_succeeds(SIMD(fluid_make_balls)(particles, 1, &fluid, &err));
    return fluid;
}

static double field_at(const FluidBalls *fluid, Vec3 point)
{
    const Particles *balls = &fluid->balls;
    double field = 0;
    for (size_t i = 0; i < balls->count; i++) {
        double distance = vec3_length(vec3_sub(point, vec3_load(balls->positions + 3 * i)));
        field += balls->strengths[i] * balls_falloff(distance / (FLUID_REACH * balls->radii[i]), FLUID_FALLOFF);
    }
    return field;
}

static void assert_lists_each_neighbour_once(const Clusters *clusters, const Neighbourhood *around, float radius)
{
    uint8_t listed[2048] = {0};
    assert_true(clusters->slots <= sizeof listed);
    EACH_NEIGHBOUR(slot, around)
    assert_int_equal(listed[slot]++, 0);
    for (const ParticleRow *row = clusters->rows; row < clusters->rows + clusters->row_count; row++) {
        for (size_t slot = row->first; slot < row->end; slot++) {
            Vec3x8 offset = offset_to(around, slot);
            if (i32x8_bits(WHERE(vec3x8_dot(offset, offset), <, 0.999F * radius * radius)))
                assert_true(listed[slot]);
        }
    }
}

TEST(the_search_finds_what_brute_force_does)
{
    static Neighbourhood around;
    // Rows wrap around at 0, and every 131,072 units.
    Vec3 corners[] = {vec3(-5, -5, -5), vec3(3e4, 131068, -131076), vec3(0.5, 7, 100)};
    for (size_t scene = 0; scene < COUNT_OF(corners); scene++) {
        Particles particles = lattice(14, 10, 10, scene == 2 ? 12 : 0.8, corners[scene]);
        for (size_t i = 0; i < particles.count; i += 3)
            particles.positions[3 * i + 1] += scene == 0 ? 131072 : 0;
        Clusters clusters;
        assert_succeeds(clusters_build(&particles, 1, &clusters, &err));
        RowCursors cursors = {0};
        size_t members = 0;
        float radius = scene == 1 ? LONGEST_SEARCH : SUPPORT;
        for (const Cluster *cluster = clusters.all; cluster < clusters.all + clusters.count; cluster++) {
            uint32_t words[MOST_NEIGHBOUR_WORDS];
            size_t count = SIMD(clusters_search)(&clusters, cluster, radius, &cursors, words);
            neighbourhood_open(&around, &clusters, cluster, words, count);
            assert_lists_each_neighbour_once(&clusters, &around, radius);
            for (size_t slot = cluster->first; slot < cluster->first + cluster->count; slot++, members++)
                assert_true(clusters.at[2][slot] == particles.positions[3 * clusters.sources[slot] + 2]);
        }
        assert_int_equal(members, particles.count);
        clusters_free(&clusters);
        particles_free(&particles);
    }
}

TEST(principal_axes_are_those_that_a_matrix_was_made_from)
{
    for (size_t i = 0; i < 200; i++) {
        Vec3 a = vec3_normalize(vec3(chance(i, 0), chance(i, 1), chance(i, 2)));
        Vec3 b = vec3_normalize(vec3_cross(a, vec3(chance(i, 3), chance(i, 4), chance(i, 5)))), c = vec3_cross(a, b);
        double least = i % 2 ? 0 : 0.2 + 0.2 * chance(i, 6), middle = least + 0.1 + 0.1 * fabs(chance(i, 7));
#define ENTRY(u, v) f32x8_all((float)(least * a.u * a.v + middle * b.u * b.v + 0.8 * c.u * c.v))
        PrincipalAxes axes = principal_axes(
            (Symmetric3x8){ENTRY(x, x), ENTRY(y, y), ENTRY(z, z), ENTRY(x, y), ENTRY(x, z), ENTRY(y, z)});
        assert_float_equal(axes.least[0], least, 1e-4);
        assert_float_equal(axes.middle[0], middle, 1e-4);
        assert_float_equal(fabs(vec3_dot(a, vec3(axes.normal.x[0], axes.normal.y[0], axes.normal.z[0]))), 1, 1e-4);
    }
}

TEST(deep_particles_merge_and_leave_no_void)
{
    Particles particles = lattice(30, 30, 30, 0.15, vec3_all(0));
    FluidBalls fluid = fluid_of(&particles);
    assert_true(fluid.balls.count < 0.8 * (double)particles.count);
    for (size_t i = 0; i < 300; i++) {
        Vec3 point = vec3_add_scaled(vec3_all(14.5), vec3(chance(i, 4), chance(i, 5), chance(i, 6)), 13);
        assert_true(field_at(&fluid, point) > 1.3 * FLUID_THRESHOLD);
    }
    for (size_t i = 0; i < fluid.balls.count; i++) {
        Vec3 source = vec3_load(particles.positions + 3 * fluid.sources[i]);
        assert_true(vec3_length(vec3_sub(source, vec3_load(fluid.balls.positions + 3 * i))) < 2);
    }
    fluid_balls_free(&fluid);
    particles_free(&particles);
}

TEST(the_surface_does_not_depend_on_how_clusters_fall)
{
    Vec3 shift = vec3(0.7, 1.1, 0.4);
    Particles here = lattice(18, 14, 18, 0.25, vec3_all(0)), there = lattice(18, 14, 18, 0.25, shift);
    FluidBalls first = fluid_of(&here), second = fluid_of(&there);
    assert_int_not_equal(first.balls.count, second.balls.count);
    for (size_t i = 0; i < 200; i++) {
        Vec3 point = vec3(8.5 + 8 * chance(i, 4), 13.5, 8.5 + 8 * chance(i, 5));
        assert_float_equal(field_at(&first, point), field_at(&second, vec3_add(point, shift)), 0.01);
    }
    fluid_balls_free(&first);
    fluid_balls_free(&second);
    particles_free(&here);
    particles_free(&there);
}

TEST(a_crowd_is_thinned_and_strays_become_drops)
{
    Particles particles = lattice(5000, 1, 1, 0, vec3_all(0));
    memset(particles.positions, 0, 3 * sizeof(float) * particles.count);
    memcpy(particles.positions, (float[]){3e38F, -3e38F, 3e38F, 0, 1e9F, 0, 20, 0, 0}, 9 * sizeof(float));
    FluidBalls fluid = fluid_of(&particles);
    assert_int_equal(fluid.balls.count, 3 + MOST_IN_UNIT_CUBE);
    assert_true(field_at(&fluid, vec3_all(0)) > FLUID_THRESHOLD);
    assert_float_equal(field_at(&fluid, vec3(20, cbrt(3 / (4 * M_PI)), 0)), FLUID_THRESHOLD, 0.01);
    assert_float_equal(field_at(&fluid, vec3(cbrt(3 / (4 * M_PI)), 1e9, 0)), FLUID_THRESHOLD, 0.01);
    fluid_balls_free(&fluid);
    particles_free(&particles);
}

TEST(the_bytes_depend_on_neither_threads_nor_instruction_set)
{
    Particles particles = lattice(40, 15, 15, 0.3, vec3_all(-9));
    for (size_t i = 0; i < 3 * particles.count; i += 70)
        particles.positions[i] *= 2;
    FluidBalls expected = fluid_of(&particles);
    Packing expected_packing, packing;
    assert_succeeds(SIMD(fluid_measure_packing)(&particles, &expected_packing, &err));
    int threads = compute_threads();
    bool had_avx2 = simd_use_avx2;
    compute_set_threads(threads + 3);
    simd_use_avx2 = false;
    FluidBalls fluid = fluid_of(&particles);
    assert_succeeds(SIMD(fluid_measure_packing)(&particles, &packing, &err));
    compute_set_threads(threads);
    simd_use_avx2 = had_avx2;
    assert_true(packing.is_fluid && packing.spacing == expected_packing.spacing);
    assert_int_equal(fluid.balls.count, expected.balls.count);
    assert_memory_equal(fluid.balls.positions, expected.balls.positions, mem_size(fluid.balls.positions));
    assert_memory_equal(fluid.balls.radii, expected.balls.radii, mem_size(fluid.balls.radii));
    assert_memory_equal(fluid.balls.strengths, expected.balls.strengths, mem_size(fluid.balls.strengths));
    fluid_balls_free(&fluid);
    fluid_balls_free(&expected);
    particles_free(&particles);
}

static bool measure_and_make(void *particles, Error *err)
{
    FluidBalls fluid = {0};
    bool done =
        SIMD(fluid_measure_packing)(particles, &(Packing){0}, err) && SIMD(fluid_make_balls)(particles, 1, &fluid, err);
    fluid_balls_free(&fluid);
    return done;
}

TEST(the_memory_stays_within_the_estimate)
{
    for (int jitter = 0; jitter <= 1000; jitter = 10 * jitter + 1) {
        Particles particles = lattice(32, 24, 24, jitter, vec3_all(0));
        mem_set_limit(mem_in_use() + fluid_scratch_bytes() + PACKING_BYTES_PER_PARTICLE * particles.count);
        assert_succeeds(SIMD(fluid_measure_packing)(&particles, &(Packing){0}, &err));
        mem_set_limit(mem_in_use() + fluid_scratch_bytes() + FLUID_BYTES_PER_PARTICLE * particles.count);
        assert_succeeds(measure_and_make(&particles, &err));
        mem_set_limit(SIZE_MAX);
        particles_free(&particles);
    }
}

TEST(failed_allocations_and_cancels_are_reported)
{
    Particles particles = lattice(5, 5, 5, 0.1, vec3_all(0));
    assert_survives_each_failed_allocation(measure_and_make, &particles);
    Task *before = task_switch(&(Task){.canceled = true});
    FluidBalls fluid;
    assert_fails_with(SIMD(fluid_make_balls)(&particles, 1, &fluid, &err), ERROR_CANCELED, "");
    task_switch(before);
    fluid_balls_free(&fluid);
    particles_free(&particles);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_what_brute_force_does),
        cmocka_unit_test(principal_axes_are_those_that_a_matrix_was_made_from),
        cmocka_unit_test(deep_particles_merge_and_leave_no_void),
        cmocka_unit_test(the_surface_does_not_depend_on_how_clusters_fall),
        cmocka_unit_test(a_crowd_is_thinned_and_strays_become_drops),
        cmocka_unit_test(the_bytes_depend_on_neither_threads_nor_instruction_set),
        cmocka_unit_test(the_memory_stays_within_the_estimate),
        cmocka_unit_test(failed_allocations_and_cancels_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
