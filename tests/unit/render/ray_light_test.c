// Shadows and glass against a solver in double precision. It follows every ray itself, and takes from the shaders only
// the colours of what a ray ends on.
#include <stdlib.h>

#include "render/balls/ray_caster.h"
#include "render/balls/ray_lanes.h"
#include "tests/unit/support/ball_oracle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/with_renderer.h"

typedef void *Paths;
#include "shaders/rays_light.glsl"

LANE_FUNCTION void path_push(Paths paths, Mask wanted, Path path)
{
    (void)paths, (void)wanted, (void)path;
}

#define CLEARANCE 1e-7 // Of a ray that leaves the surface.
enum { SCENES = 7, WIDTH = 96, HEIGHT = 72, PIXELS = WIDTH * HEIGHT };

typedef struct Solver {
    Balls balls;
    View view;
    RayScene scene; // In the world's own units.
} Solver;

static Solver solver_for(int which, Lighting lighting, Substance material)
{
    Solver solver = {.balls = which == 0 || which == 4 ? scatter_fountain(300, 1)
                                                       : scatter_cube(150, 2.5, 0.45, (uint64_t)which)};
    Balls *balls = &solver.balls;
    Look look = {.tint = {230, 240, 255, 255},
                 .lighting = lighting,
                 .material = material,
                 .sun = vec3_normalize(vec3(-2, 3, 1)),
                 .floor_normal = vec3(0, 1, 0),
                 .floor_level = balls->reach == 1 ? 0 : -2.6,
                 .stage = {vec3_all(-4), vec3_all(4)}};
    solver.view = (View){{vec3(4, 5, 9), vec3(0, look.floor_level + 2, 0), vec3(0, 1, 0), .fov = 45},
                         look,
                         WIDTH,
                         HEIGHT,
                         1,
                         .wants_pixels = true};
    if (which == 1) {
        scatter_radii(balls, 0.06, 1.2);
    } else if (which == 2 || which == 3) {
        scatter_strengths(balls, 0.3);
        balls->falloff = which;
    } else if (which == 4) {
        vec3_store(balls->particles.positions, vec3(-2000, 3000, 1000)); // Its shadow falls on the rest.
    } else if (which == 5) {
        vec3_store(balls->particles.positions, solver.view.camera.eye = vec3(1, 1, 2));
    } else if (which == 6) {
        balls->radius = 0.9F; // Dozens overlap as in a fluid, and the solid has hollows.
        balls->threshold = 2.2F;
    }
    solver.scene = ray_scene_of(balls, &solver.view, &(GridShape){.cell = 1, .reach = 1});
    return solver;
}

static Real3 lanes_of(Vec3 v)
{
    return real3(real((float)v.x), real((float)v.y), real((float)v.z));
}

static Vec3 first_lane(Real3 v)
{
    return vec3(v.x[0], v.y[0], v.z[0]);
}

static double floor_distance_of(const Solver *solver, Vec3 origin, Vec3 direction)
{
    return direction.y < 0 ? (solver->view.look.floor_level - origin.y) / direction.y : INFINITY;
}

static bool is_inside(const Solver *solver, Vec3 point)
{
    return oracle_field(&solver->balls, point) > solver->balls.threshold;
}

static bool is_shadowed(const Solver *solver, Vec3 point)
{
    if (is_inside(solver, point))
        return solver->scene.ior == 0;
    return oracle_trace(&solver->balls, point, solver->view.look.sun) > 0;
}

// `lit` is for a floor in shadow.
static Shade floor_seen(const Solver *solver, Vec3 origin, Vec3 direction, double lit)
{
    Hit hit = floor_hit(&solver->scene, (Ray){lanes_of(origin), lanes_of(direction), real(1)});
    bool shadowed =
        lit < 1 && hit.on_floor[0] &&
        is_shadowed(solver, vec3_add_scaled(origin, direction, floor_distance_of(solver, origin, direction)));
    return floor_shade(&solver->scene, hit, real(shadowed ? (float)lit : 1), real(1));
}

static Shade opaque(Vec3 light)
{
    return (Shade){lanes_of(light), real(1)};
}

static Shade solve_plastic(const Solver *solver, Vec3 origin, Vec3 direction)
{
    const RayScene *scene = &solver->scene;
    double along = oracle_trace(&solver->balls, origin, direction);
    if (along == 0 || along > floor_distance_of(solver, origin, direction))
        return floor_seen(solver, origin, direction, 0);
    Vec3 point = vec3_add_scaled(origin, direction, along), normal = oracle_normal(&solver->balls, point);
    bool inside = is_inside(solver, origin);
    bool shadowed = !inside && vec3_dot(normal, solver->view.look.sun) > 0 &&
                    is_shadowed(solver, vec3_add_scaled(point, normal, CLEARANCE));
    return opaque(first_lane(studio_radiance(
        real3_all(scene->tint), in_view(scene, lanes_of(vec3_scale(normal, inside ? -1 : 1))),
        in_view(scene, lanes_of(vec3_scale(direction, -1))), real3_all(scene->key_in_view), real(!shadowed), real(1))));
}

static Vec3 times(Vec3 a, Vec3 b)
{
    return vec3(a.x * b.x, a.y * b.y, a.z * b.z);
}

static Vec3 scenery_seen(const Solver *solver, Vec3 origin, Vec3 direction, double lit)
{
    return first_lane(scenery_light(&solver->scene, lanes_of(direction), floor_seen(solver, origin, direction, lit)));
}

static Shade solve_glass(const Solver *solver, Vec3 origin, Vec3 direction, Vec3 weight, int bounces)
{
    double along = oracle_trace(&solver->balls, origin, direction),
           to_floor = floor_distance_of(solver, origin, direction);
    bool inside = is_inside(solver, origin), misses = along == 0 || along > to_floor;
    if (inside) {
        Vec3 tint = first_lane(real3_all(solver->scene.tint));
        for (int i = 0; i < 3; i++)
            weight.at[i] *= transmittance(&solver->scene, real((float)tint.at[i]),
                                          real((float)(misses ? WET_FLOOR_PATH * to_floor : along)))[0];
    }
    if (misses && bounces)
        return opaque(times(weight, scenery_seen(solver, origin, direction, CLEAR_SHADOW)));
    if (misses) {
        Shade ground = floor_seen(solver, origin, direction, CLEAR_SHADOW);
        return (Shade){real3_mul(ground.color, lanes_of(weight)), ground.alpha};
    }

    // Snell's and Fresnel's laws by their angles.
    Vec3 point = vec3_add_scaled(origin, direction, along);
    Vec3 normal = vec3_scale(oracle_normal(&solver->balls, point), inside ? -1 : 1);
    double cosine = CLAMP(-vec3_dot(direction, normal), 0, 1 - 1e-12), incident = acos(cosine);
    double bent = asin(MIN(sin(incident) * (inside ? 1.5 : 1 / 1.5), 1));
    double mirrored =
        (pow(sin(incident - bent) / sin(incident + bent), 2) + pow(tan(incident - bent) / tan(incident + bent), 2)) / 2;
    Vec3 tangent = vec3_normalize(vec3_add_scaled(direction, normal, cosine));
    Vec3 directions[] = {vec3_add_scaled(direction, normal, 2 * cosine),
                         vec3_add_scaled(vec3_scale(tangent, sin(bent)), normal, -cos(bent))};
    double shares[] = {mirrored, 1 - mirrored};
    Vec3 light = vec3_all(0);
    for (int i = 0; i < 2; i++) {
        Vec3 part = vec3_scale(weight, shares[i]), from = vec3_add_scaled(point, normal, i ? -CLEARANCE : CLEARANCE);
        if ((part.x + part.y + part.z > 3 * LEAST_WEIGHT || (!bounces && !i)) && bounces + 1 < MOST_BOUNCES) {
            light = vec3_add(light, first_lane(solve_glass(solver, from, directions[i], part, bounces + 1).color));
            shares[i] = 0;
        }
    }
    Vec3 rest = scenery_seen(solver, point, directions[shares[1] > shares[0]], 1);
    return opaque(vec3_add_scaled(light, times(weight, rest), shares[0] + shares[1]));
}

static bool is_wrong(uint32_t expected, Color color)
{
    int red = expected & 0xFF, green = expected >> 8 & 0xFF, blue = expected >> 16 & 0xFF;
    return MAX(MAX(abs(color.red - red), abs(color.green - green)), abs(color.blue - blue)) > 4;
}

// A pixel is wrong if a channel is off by more than 4 in 255.
static void assert_agrees(Substance material, double most_wrong)
{
    for (int which = 0; which < SCENES; which++) {
        Solver solver = solver_for(which, LIGHTING_SHADOWS, material);
        static uint32_t expected[PIXELS];
        for (int y = 0; y < HEIGHT; y++) {
            for (int x = 0; x < WIDTH; x++) {
                Vec3 origin, direction;
                oracle_camera_ray(&solver.view, x, y, &origin, &direction);
                Shade shade = material == SURFACE_GLASS ? solve_glass(&solver, origin, direction, vec3_all(1), 0)
                                                        : solve_plastic(&solver, origin, direction);
                expected[y * WIDTH + x] =
                    pixel_bits(shade_pixel(&solver.scene, shade, real((float)x + 0.5F), real((float)y + 0.5F)))[0];
            }
        }
        for (RayEngine asked = RAYS_NATIVE; asked <= RAYS_COMPUTE; asked++) {
            RayEngine engine = asked;
            Image image;
            assert_succeeds(ray_cast(&solver.balls, &solver.view, &engine, &image, &err));
            assert_int_equal(engine, asked);
            int wrong = 0;
            for (int i = 0; i < PIXELS; i++)
                wrong += is_wrong(expected[i], image.pixels[i]);
            if (wrong > most_wrong * PIXELS)
                fail_msg("scene %d, engine %d: %d of %d pixels are wrong", which, engine, wrong, PIXELS);
            image_free(&image);
        }
        scatter_free(&solver.balls);
    }
}

TEST(shadows_agree)
{
    assert_agrees(SURFACE_PLASTIC, 0.0005);
}

TEST(glass_agrees)
{
    assert_agrees(SURFACE_GLASS, 0.005);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shadows_agree),
        cmocka_unit_test(glass_agrees),
    };
    return cmocka_run_group_tests(tests, start_renderer, stop_renderer);
}
