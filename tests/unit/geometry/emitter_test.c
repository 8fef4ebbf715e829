#include "geometry/balls/emitter.h"

#include "base/compute.h"
#include "base/hash.h"
#include "tests/unit/support/check.h"

static const Emitter fountain = {.count = 501,
                                 .seed = 7,
                                 .radius = 0.3,
                                 .lifetime = 4,
                                 .gravity = 9.81,
                                 .position = {{1, 2, 3}},
                                 .velocity = {{1, 8, 0}},
                                 .spread = 2,
                                 .floor = -1,
                                 .bounce = 0.5};

static Particles particles_at(const Emitter *emitter, double time)
{
    Particles particles;
    assert_succeeds(emitter_at(emitter, time, &particles, &err));
    assert_int_equal(particles.count, emitter->count);
    return particles;
}

static Vec3 position_of(const Particles *particles, size_t index)
{
    return vec3_add(vec3_load(particles->positions + 3 * index), particles->origin);
}

static bool same_particles(Particles a, Particles b)
{
    bool same = memcmp(a.positions, b.positions, 3 * sizeof(float) * a.count) == 0 &&
                memcmp(a.radii, b.radii, sizeof(float) * a.count) == 0;
    particles_free(&a);
    particles_free(&b);
    return same;
}

TEST(only_the_seed_and_the_time_decide)
{
    Emitter emitter = fountain;
    emitter.count = 20001;
    emitter.jets = 5;
    Particles expected = particles_at(&emitter, 12.3);
    assert_false(same_particles(particles_at(&emitter, 1), particles_at(&emitter, 1 + emitter.lifetime)));
    bool had_avx2 = simd_use_avx2;
    simd_use_avx2 = false;
    compute_set_threads(7);
    assert_true(same_particles(particles_at(&emitter, 12.3), expected));
    compute_set_threads(2);
    simd_use_avx2 = had_avx2;
    expected = particles_at(&emitter, 12.3);
    emitter.seed++;
    assert_false(same_particles(particles_at(&emitter, 12.3), expected));
}

// Random emitters, some with no gravity, no bounce, or on the floor itself, at times on both sides of a whole life.
TEST(balls_never_pop_jump_or_sink)
{
    Random random = {.seed = 1};
    for (int trial = 0; trial < 200; trial++) {
        Emitter emitter = fountain;
        emitter.gravity *= trial % 5 ? random_between(&random, 0, 3) : 0;
        emitter.jets = trial % 4 ? 0 : trial % (EMITTER_MOST_JETS + 1);
        emitter.bounce = trial % 7 ? random_between(&random, 0, 0.9) : 0;
        emitter.floor = emitter.position.y - (trial % 3 ? random_between(&random, 0, 5) : 0);
        emitter.velocity = vec3_scale(emitter.velocity, trial % 11 ? random_between(&random, -1, 1) : 0);
        double time = trial % 2 ? random_between(&random, -1e5, 1e5) : emitter.lifetime * (trial - 100) - 0.001;
        Particles before = particles_at(&emitter, time), after = particles_at(&emitter, time + 0.002);
        for (size_t i = 0; i < before.count; i++) {
            bool unseen = MAX(before.radii[i], after.radii[i]) < 0.001 * emitter.radius;
            assert_true(unseen || vec3_length(vec3_sub(position_of(&after, i), position_of(&before, i))) < 0.05);
            assert_float_equal(before.radii[i], after.radii[i], 0.015 * emitter.radius);
            assert_true(position_of(&before, i).y >= emitter.floor - 1e-4);
        }
        particles_free(&before);
        particles_free(&after);
    }
}

TEST(a_path_is_what_small_steps_give)
{
    Emitter emitter = fountain;
    emitter.count = 1;
    emitter.spread = 0;
    Vec3 position = emitter.position, velocity = emitter.velocity;
    double pace = 1e-5;
    for (int step = 1; step * pace < 0.99 * emitter.lifetime; step++) {
        velocity.y -= emitter.gravity * pace;
        position = vec3_add_scaled(position, velocity, pace);
        velocity.y *= position.y < emitter.floor && velocity.y < 0 ? -emitter.bounce : 1;
        if (step % 5000)
            continue;
        // A lone particle is half way through its life at time 0.
        Particles particles = particles_at(&emitter, step * pace - emitter.lifetime / 2);
        assert_true(vec3_length(vec3_sub(position_of(&particles, 0), position)) < 0.002);
        particles_free(&particles);
    }
}

TEST(it_is_in_full_flow_at_time_zero_and_spreads_as_asked)
{
    Emitter emitter = fountain;
    emitter.velocity = vec3(0, 8, 0);
    Particles particles = particles_at(&emitter, 0);
    size_t grown = 0;
    double fastest = 0;
    for (size_t i = 0; i < particles.count; i++) {
        double age = ((double)i + 0.5) / (double)particles.count * emitter.lifetime;
        Vec3 moved = vec3_sub(position_of(&particles, i), emitter.position);
        fastest = MAX(fastest, hypot(moved.x, moved.z) / age);
        grown += particles.radii[i] == (float)emitter.radius;
    }
    assert_true(fastest > 0.95 * emitter.spread && fastest < 1.001 * emitter.spread);
    assert_in_range(grown, particles.count * 6 / 10, particles.count * 8 / 10);
    particles_free(&particles);
}

static bool emit(void *emitter, Error *err)
{
    Particles particles;
    bool done = emitter_at(emitter, 1, &particles, err);
    particles_free(&particles);
    return done;
}

TEST(jets_stand_evenly_around_a_central_one)
{
    enum { JETS = 7 };
    Emitter emitter = {2100, .radius = 1, .lifetime = 1, .velocity = {{0, 10, 0}}, .spread = 3, .jets = JETS};
    Particles particles = particles_at(&emitter, 0);
    int central = 0, in_jet[JETS] = {0};
    for (size_t i = 0; i < particles.count; i++) {
        Vec3 place = position_of(&particles, i);
        double turn = (atan2(place.z, place.x) / (2 * M_PI) + 1) * JETS;
        if (hypot(place.x, place.z) < 0.2 * place.y) {
            central++;
        } else {
            assert_float_equal(turn, round(turn), 0.02);
            in_jet[lround(turn) % JETS]++;
        }
    }
    assert_int_equal(central, 700);
    for (int jet = 0; jet < JETS; jet++)
        assert_int_equal(in_jet[jet], 200);
    particles_free(&particles);
}

TEST(each_failed_allocation_is_reported)
{
    Emitter emitter = fountain;
    assert_survives_each_failed_allocation(emit, &emitter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_seed_and_the_time_decide),
        cmocka_unit_test(balls_never_pop_jump_or_sink),
        cmocka_unit_test(a_path_is_what_small_steps_give),
        cmocka_unit_test(it_is_in_full_flow_at_time_zero_and_spreads_as_asked),
        cmocka_unit_test(jets_stand_evenly_around_a_central_one),
        cmocka_unit_test(each_failed_allocation_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
