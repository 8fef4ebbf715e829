#include "render/balls/coincident.h"

#include "base/compute.h"
#include "base/index_map.h"
#include "render/balls/grid_shape.h"

#define CUBES_PER_REACH 256.0
enum { FEWEST_BALLS = 64, SAMPLES = 2048, FEWEST_REPEATS = 4, BALLS_PER_CHECK = 1 << 14 };

typedef struct BallCube {
    double corner[3];
    double radius; // With the sign of the strength.
} BallCube;

// Positions and colours are weighted by the size of the strength.
typedef struct CubeSum {
    Vec3 position, color;
    double strength;
} CubeSum;

static BallCube cube_of(const Balls *balls, size_t ball)
{
    double radius = balls_radius(balls, ball), rate = radius > 0 ? CUBES_PER_REACH / (radius * balls->reach) : 1;
    BallCube cube = {.radius = copysign(radius, balls_strength(balls, ball))};
    for (size_t axis = 0; axis < 3; axis++)
        cube.corner[axis] = floor(balls->particles.positions[3 * ball + axis] * rate + 0.5);
    return cube;
}

static bool sample_repeats(const Balls *balls, size_t *repeats, Error *err)
{
    size_t count = balls->particles.count, samples = MIN(MAX(count / 8, FEWEST_BALLS), SAMPLES);
    IndexMap cubes = {0};
    bool done = index_map_reserve(&cubes, samples, sizeof(BallCube), err);
    for (size_t i = 0; done && i < samples; i++) {
        BallCube cube = cube_of(balls, sampled_ball(count, samples, i));
        done = index_map_add(&cubes, &cube, sizeof cube, &(uint32_t){0}, err);
    }
    *repeats = samples - cubes.count;
    index_map_free(&cubes);
    return done;
}

static bool sum_cubes(const Balls *balls, IndexMap *cubes, CubeSum **sums, Error *err)
{
    for (size_t i = 0; i < balls->particles.count; i++) {
        BallCube cube = cube_of(balls, i);
        uint32_t known = (uint32_t)cubes->count, number;
        if ((i % BALLS_PER_CHECK == 0 && !task_continue(err)) ||
            !index_map_add(cubes, &cube, sizeof cube, &number, err) || !mem_reserve(sums, cubes->count, err))
            return false;
        CubeSum *sum = *sums + number;
        if (number == known)
            *sum = (CubeSum){0};
        double weight = MAX(fabsf(balls_strength(balls, i)), 1e-30);
        Color color = balls->particles.colors ? balls->particles.colors[i] : (Color){0};
        sum->position = vec3_add_scaled(sum->position, vec3_load(balls->particles.positions + 3 * i), weight);
        sum->color = vec3_add_scaled(sum->color, vec3(color.red, color.green, color.blue), weight);
        sum->strength += weight;
    }
    return true;
}

static bool make_balls(const BallCube *cubes, const CubeSum *sums, size_t count, MergedBalls *out, Error *err)
{
    Particles *own = &out->own;
    *own = (Particles){count, mem_alloc(count, 3 * sizeof(float), err), mem_alloc(count, sizeof(float), err),
                       .origin = out->balls.particles.origin, .strengths = mem_alloc(count, sizeof(float), err)};
    own->colors = out->balls.particles.colors ? mem_alloc(count, sizeof(Color), err) : NULL;
    if (!own->positions || !own->radii || !own->strengths || (out->balls.particles.colors && !own->colors))
        return false;
    for (size_t i = 0; i < count; i++) {
        vec3_store(own->positions + 3 * i, vec3_scale(sums[i].position, 1 / sums[i].strength));
        own->radii[i] = (float)fabs(cubes[i].radius);
        own->strengths[i] = (float)copysign(sums[i].strength, cubes[i].radius);
        Vec3 color = vec3_add_scaled(vec3_all(0.5), sums[i].color, 1 / sums[i].strength);
        if (own->colors)
            own->colors[i] = (Color){(uint8_t)color.x, (uint8_t)color.y, (uint8_t)color.z, UINT8_MAX};
    }
    out->balls.particles = *own;
    out->balls.strengths = own->strengths;
    return true;
}

bool coincident_merge(const Balls *balls, MergedBalls *out, Error *err)
{
    *out = (MergedBalls){.balls = *balls};
    size_t repeats = 0;
    if (balls->particles.count >= FEWEST_BALLS && !sample_repeats(balls, &repeats, err))
        return false;
    if (repeats < FEWEST_REPEATS)
        return true;
    IndexMap cubes = {0};
    CubeSum *sums = NULL;
    bool done = sum_cubes(balls, &cubes, &sums, err) && make_balls(cubes.keys, sums, cubes.count, out, err);
    index_map_free(&cubes);
    mem_free(sums);
    return done;
}
