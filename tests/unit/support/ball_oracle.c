// The solver shares no method with the product: it halves intervals, on each of which it knows every ball's exact
// least and greatest contribution.
#include "tests/unit/support/ball_oracle.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

// In the smallest radius that the ray meets.
#define PRECISION 2e-4

static void *allocate(size_t count, size_t item_size)
{
    void *block;
    assert_succeeds(block = mem_alloc(count, item_size, &err));
    return block;
}

Balls scatter_fountain(size_t count, uint64_t seed)
{
    Random random = {.seed = seed};
    Balls balls = {
        {.count = count, .positions = allocate(count, 3 * sizeof(float))}, .reach = 1, .threshold = 0.5F, .falloff = 2};
    balls.radius = (float)(1.25 * cbrt(100.0 / (double)count));
    for (size_t i = 0; i < count; i++) {
        double age = random_between(&random, 0, 2.3), angle = random_between(&random, 0, 2 * M_PI);
        double out = random_between(&random, 0, 2.4) * age, up = random_between(&random, 10.5, 11.5);
        vec3_store(balls.particles.positions + 3 * i,
                   vec3(out * cos(angle), age * (up - 4.905 * age), out * sin(angle)));
    }
    return balls;
}

Balls scatter_cube(size_t count, double half_side, double radius, uint64_t seed)
{
    Random random = {.seed = seed};
    Balls balls = {{.count = count, .positions = allocate(count, 3 * sizeof(float))},
                   .reach = 2,
                   .threshold = 27 / 64.0F,
                   .falloff = 3};
    balls.radius = (float)radius;
    for (size_t i = 0; i < 3 * count; i++)
        balls.particles.positions[i] = (float)random_between(&random, -half_side, half_side);
    return balls;
}

void scatter_radii(Balls *balls, double smallest, double largest)
{
    Random random = {.seed = 101};
    balls->particles.radii = allocate(balls->particles.count, sizeof(float));
    // Mostly small ones, or the large would hide them.
    for (size_t i = 0; i < balls->particles.count; i++)
        balls->particles.radii[i] = (float)(smallest * pow(largest / smallest, pow(random_between(&random, 0, 1), 8)));
}

void scatter_strengths(Balls *balls, double negative_share)
{
    Random random = {.seed = 102};
    float *strengths = allocate(balls->particles.count, sizeof(float));
    for (size_t i = 0; i < balls->particles.count; i++)
        strengths[i] =
            (float)random_between(&random, 0.5, 2) * (random_between(&random, 0, 1) < negative_share ? -1 : 1);
    balls->strengths = strengths;
}

void scatter_colors(Balls *balls)
{
    balls->particles.colors = allocate(balls->particles.count, sizeof(Color));
    for (size_t i = 0; i < balls->particles.count; i++) {
        uint64_t bits = hash_mix(103, i);
        balls->particles.colors[i] = (Color){(uint8_t)bits, (uint8_t)(bits >> 8), (uint8_t)(bits >> 16), 255};
    }
}

void scatter_free(Balls *balls)
{
    particles_free(&balls->particles);
    mem_free((void *)balls->strengths);
}

static Vec3 centre_of(const Balls *balls, size_t index)
{
    return vec3_add(vec3_load(balls->particles.positions + 3 * index), balls->particles.origin);
}

static double contribution(const Balls *balls, size_t index, double distance_squared)
{
    double reach = (double)balls->reach * balls_radius(balls, index), left = 1 - distance_squared / (reach * reach);
    return left <= 0 ? 0 : balls_strength(balls, index) * left * left * (balls->falloff == 3 ? left : 1);
}

double oracle_field(const Balls *balls, Vec3 point)
{
    double sum = 0;
    for (size_t i = 0; i < balls->particles.count; i++) {
        Vec3 offset = vec3_sub(point, centre_of(balls, i));
        sum += contribution(balls, i, vec3_dot(offset, offset));
    }
    return sum;
}

Vec3 oracle_normal(const Balls *balls, Vec3 point)
{
    Vec3 outward = vec3_all(0);
    for (size_t i = 0; i < balls->particles.count; i++) {
        Vec3 offset = vec3_sub(point, centre_of(balls, i));
        double reach = (double)balls->reach * balls_radius(balls, i), squared = vec3_dot(offset, offset);
        if (squared < reach * reach)
            outward = vec3_add_scaled(outward, offset, contribution(balls, i, squared) / (reach * reach - squared));
    }
    return vec3_normalize(outward);
}

typedef struct Passing {
    size_t ball;
    double nearest, miss_squared; // Where along the ray the centre is nearest, and how near.
} Passing;

typedef struct OracleRay {
    const Balls *balls;
    double side; // -1 if it starts inside.
    double finest;
    bool is_exact; // Whether the crossing is then halved down to a double's precision.
    Passing *passings;
} OracleRay;

static double bisect(const OracleRay *ray, size_t count, double from, double to)
{
    for (int round = 0; round < 24; round++) {
        double middle = (from + to) / 2, excess = -ray->balls->threshold;
        for (const Passing *at = ray->passings; at < ray->passings + count; at++)
            excess +=
                contribution(ray->balls, at->ball, at->miss_squared + (middle - at->nearest) * (middle - at->nearest));
        *(ray->side * excess > 0 ? &to : &from) = middle;
    }
    return to;
}

// The first crossing in from…to, or -1. Moves the passings that matter there to the front of the first `count`.
static double first_crossing(const OracleRay *ray, size_t count, double from, double to)
{
    double most = -ray->side * ray->balls->threshold, last = most;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Passing passing = ray->passings[i];
        double before = from - passing.nearest, after = to - passing.nearest, least = MAX(MAX(before, -after), 0);
        double strongest = ray->side * contribution(ray->balls, passing.ball, passing.miss_squared + least * least);
        if (strongest == 0)
            continue;
        double farthest = MAX(before * before, after * after);
        most += strongest > 0 ? strongest
                              : ray->side * contribution(ray->balls, passing.ball, passing.miss_squared + farthest);
        if (to - from < ray->finest)
            last += ray->side * contribution(ray->balls, passing.ball, passing.miss_squared + after * after);
        ray->passings[i] = ray->passings[kept];
        ray->passings[kept++] = passing;
    }
    if (most <= 0)
        return -1;
    double middle = (from + to) / 2;
    if (to - from < ray->finest)
        return last <= 0 ? -1 : ray->is_exact ? bisect(ray, kept, from, to) : middle;
    double found = first_crossing(ray, kept, from, middle);
    return found >= 0 ? found : first_crossing(ray, kept, middle, to);
}

// Without `near_row`, it tries the first `near_count` balls.
static double trace(OracleRay ray, const size_t *near_row, size_t near_count, Vec3 eye, Vec3 direction)
{
    size_t count = 0;
    double end = 0;
    ray.finest = INFINITY;
    for (size_t i = 0; i < near_count; i++) {
        size_t ball = near_row ? near_row[i] : i;
        Vec3 offset = vec3_sub(centre_of(ray.balls, ball), eye), miss = vec3_cross(offset, direction);
        double radius = balls_radius(ray.balls, ball), reach = ray.balls->reach * radius;
        if (vec3_dot(miss, miss) >= reach * reach)
            continue;
        ray.passings[count++] = (Passing){ball, vec3_dot(offset, direction), vec3_dot(miss, miss)};
        end = MAX(end, vec3_dot(offset, direction) + reach);
        ray.finest = MIN(ray.finest, PRECISION * radius);
    }
    return MAX(first_crossing(&ray, count, 0, end), 0);
}

double oracle_trace(const Balls *balls, Vec3 origin, Vec3 direction)
{
    size_t count = balls->particles.count;
    OracleRay ray = {balls, oracle_field(balls, origin) > balls->threshold ? -1 : 1, 0, true,
                     allocate(count, sizeof(Passing))};
    double along = trace(ray, NULL, count, origin, direction);
    mem_free(ray.passings);
    return along;
}

void oracle_camera_ray(const View *view, int x, int y, Vec3 *origin, Vec3 *direction)
{
    const Camera *camera = &view->camera;
    Vec3 ahead = vec3_sub(camera->target, camera->eye), right = vec3_normalize(vec3_cross(ahead, camera->up));
    Vec3 up = vec3_normalize(vec3_cross(right, ahead));
    double pixel = 2 * vec3_length(ahead) * tan(camera->fov / 2 * M_PI / 180) / view->height;
    Vec3 aside = vec3_add_scaled(vec3_scale(right, (x + 0.5 - view->width / 2.0) * pixel), up,
                                 (view->height / 2.0 - y - 0.5) * pixel);
    bool parallel = camera->projection == PROJECTION_ORTHOGRAPHIC;
    *origin = parallel ? vec3_add(camera->eye, aside) : camera->eye;
    *direction = vec3_normalize(parallel ? ahead : vec3_add(ahead, aside));
}

double *oracle_depths(const Balls *balls, const View *view)
{
    const Camera *camera = &view->camera;
    Vec3 forward = vec3_normalize(vec3_sub(camera->target, camera->eye));
    Vec3 right = vec3_normalize(vec3_cross(forward, camera->up)), up = vec3_cross(right, forward);
    double pixel = 2 * tan(camera->fov / 2 * M_PI / 180) / view->height;
    size_t count = balls->particles.count, *near_row = allocate(count, sizeof *near_row);
    OracleRay ray = {balls, oracle_field(balls, camera->eye) > balls->threshold ? -1 : 1, 0, false,
                     allocate(count, sizeof(Passing))};
    double *depths = allocate((size_t)view->width * (size_t)view->height, sizeof *depths);

    for (int y = 0; y < view->height; y++) {
        Vec3 middle = vec3_add_scaled(forward, up, (view->height / 2.0 - y - 0.5) * pixel);
        Vec3 across = vec3_normalize(vec3_cross(middle, right));
        size_t near_count = 0;
        for (size_t i = 0; i < count; i++) {
            if (fabs(vec3_dot(vec3_sub(centre_of(balls, i), camera->eye), across)) <
                (double)balls->reach * balls_radius(balls, i))
                near_row[near_count++] = i;
        }
        for (int x = 0; x < view->width; x++) {
            Vec3 direction = vec3_normalize(vec3_add_scaled(middle, right, (x + 0.5 - view->width / 2.0) * pixel));
            depths[y * view->width + x] =
                trace(ray, near_row, near_count, camera->eye, direction) * vec3_dot(direction, forward);
        }
    }
    mem_free(near_row);
    mem_free(ray.passings);
    return depths;
}
