#include "render/balls/ray_caster.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/simd.h"
#include "render/mesh_picture.h"
#include "tests/unit/support/ball_oracle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/with_renderer.h"

typedef enum Tracer { NATIVE, NATIVE_BASELINE, NATIVE_GRID, COMPUTE, TRACER_COUNT } Tracer;

static View view_from(Vec3 eye, Vec3 target, int width, int height)
{
    return (View){
        {eye, target, vec3(0, 1, 0), .fov = 45}, {.tint = {64, 160, 240, 255}}, width, height, 1, .wants_depth = true};
}

static View fountain_view(int width, int height)
{
    return view_from(vec3(0, 4.5, 13), vec3(0, 3, 0), width, height);
}

// With `may_decline`, OpenGL may leave the picture to the native kernel.
static Image cast_or_decline(Tracer tracer, const Balls *balls, const View *view, bool may_decline)
{
    bool had_avx2 = simd_use_avx2;
    simd_use_avx2 &= tracer != NATIVE_BASELINE;
    RayEngine asked = tracer == COMPUTE       ? RAYS_COMPUTE
                      : tracer == NATIVE_GRID ? RAYS_NATIVE_GRID
                                              : RAYS_NATIVE,
              engine = asked;
    Image image;
    assert_succeeds(ray_cast(balls, view, &engine, &image, &err));
    simd_use_avx2 = had_avx2;
    assert_true(engine == asked || may_decline);
    return image;
}

static Image cast_with(Tracer tracer, const Balls *balls, const View *view)
{
    return cast_or_decline(tracer, balls, view, false);
}

typedef struct Leeway {
    bool may_decline;
    int grid_pixels; // That may be wrong besides, where rays go through the grid.
} Leeway;

// At most 1 in 10,000 covered pixels may have the wrong mask, or a depth off by over 1% of `radius`.
// Frees the depths and the balls.
static void assert_depths_are(double *expected, Balls balls, View view, double radius, Leeway leeway)
{
    for (Tracer tracer = 0; tracer < TRACER_COUNT; tracer++) {
        Image image = cast_or_decline(tracer, &balls, &view, leeway.may_decline);
        int covered = 0, wrong = 0, pixels = view.width * view.height;
        for (int i = 0; i < pixels; i++) {
            covered += expected[i] > 0;
            wrong += (expected[i] > 0) != (image.depth[i] > 0) || !(fabs(image.depth[i] - expected[i]) <= radius / 100);
        }
        if (covered < pixels / 10 || wrong > covered / 10000 + (tracer >= NATIVE_GRID ? leeway.grid_pixels : 0))
            fail_msg("tracer %d: %d of %d covered pixels are wrong, among %d", tracer, wrong, covered, pixels);
        image_free(&image);
    }
    mem_free(expected);
    scatter_free(&balls);
}

static void assert_agrees_with_oracle(Balls balls, View view, double radius)
{
    assert_depths_are(oracle_depths(&balls, &view), balls, view, radius, (Leeway){0});
}

TEST(fountains_of_every_size_agree)
{
    for (size_t count = 100; count <= 100000; count *= 10) {
        Balls balls = scatter_fountain(count, count);
        assert_agrees_with_oracle(balls, fountain_view(323, 181), balls.radius);
    }
}

TEST(radii_of_1_to_20_agree)
{
    for (int falloff = 2; falloff <= 3; falloff++) {
        Balls balls = scatter_cube(1500, 3, 0, 1);
        balls.falloff = falloff;
        scatter_radii(&balls, 0.04, 0.8);
        assert_agrees_with_oracle(balls, view_from(vec3(3, 2, 10), vec3_all(0), 200, 160), 0.04);
    }
}

TEST(negative_balls_agree)
{
    for (int falloff = 2; falloff <= 3; falloff++) {
        Balls balls = scatter_cube(600, 3, 0.4, 2);
        balls.falloff = falloff;
        scatter_strengths(&balls, 0.35);
        assert_agrees_with_oracle(balls, view_from(vec3(3, 2, 10), vec3_all(0), 200, 160), 0.4);
    }
}

TEST(cameras_in_the_cloud_agree_outside_and_inside_the_solid)
{
    int inside = 0;
    for (uint64_t seed = 0; seed < 6; seed++) {
        Balls balls = scatter_cube(2000, 3, 0.2, seed);
        Vec3 eye = seed % 2 ? vec3_load(balls.particles.positions) : vec3(0.1, 0.2, 0.3);
        View view = view_from(eye, vec3(1, 0.5, -1), 130, 90);
        view.camera.fov = 30 + 25 * (double)seed;
        inside += oracle_field(&balls, eye) > balls.threshold;
        assert_agrees_with_oracle(balls, view, 0.2);
    }
    assert_in_range(inside, 3, 5);
}

TEST(scenes_agree_at_any_scale_and_far_from_the_origin)
{
    static const struct {
        double scale, origin;
    } cases[] = {{0.001, 0}, {1000, 0}, {1e-9, 0}, {1e9, 0}, {1, 5e9}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Balls balls = scatter_fountain(1000, 3);
        for (size_t part = 0; part < 3 * balls.particles.count; part++)
            balls.particles.positions[part] *= (float)cases[i].scale;
        balls.radius *= (float)cases[i].scale;
        Vec3 origin = balls.particles.origin = vec3_all(cases[i].origin);
        View view = fountain_view(240, 135);
        view.camera.eye = vec3_add_scaled(origin, view.camera.eye, cases[i].scale);
        view.camera.target = vec3_add_scaled(origin, view.camera.target, cases[i].scale);
        assert_agrees_with_oracle(balls, view, balls.radius);
    }
}

TEST(clumps_of_20000_agree)
{
    Balls wide = scatter_cube(20000, 1, 0.5, 4);
    View view = view_from(vec3(2, 1, 6), vec3_all(0), 32, 24);
    assert_depths_are(oracle_depths(&wide, &view), wide, view, 0.5, (Leeway){.may_decline = true});
    // These are joined into a few, which is what lets a shader get through them.
    assert_agrees_with_oracle(scatter_cube(20000, 0.01, 1, 5), view_from(vec3(2, 1, 5), vec3_all(0), 20, 16), 1);
}

// The balls cancel in pairs, so the bound on their field is loose, and each ray takes very many probes.
TEST(rays_that_outlast_a_shaders_patience_still_arrive)
{
    enum { COUNT = 601 };
    Balls lone = scatter_cube(1, 0, 1, 6), balls = scatter_cube(COUNT, 0, 1, 6);
    scatter_radii(&balls, 1, 1);
    float *strengths;
    assert_succeeds(balls.strengths = strengths = mem_alloc(COUNT, sizeof(float), &err));
    for (size_t i = 0; i < COUNT; i++) {
        strengths[i] = i == COUNT - 1 ? 1 : i % 2 ? -100 : 100;
        balls.particles.radii[i] += (float)((COUNT - 1 - i + 1) >> 1) * 1e-4F; // No two pairs can be joined.
    }
    View view = view_from(vec3(0, 0, 5), vec3_all(0), 8, 8);
    RayEngine engine = RAYS_COMPUTE;
    Image image;
    assert_succeeds(ray_cast(&balls, &view, &engine, &image, &err));
    assert_int_equal(engine, RAYS_NATIVE);
    image_free(&image);
    assert_depths_are(oracle_depths(&lone, &view), balls, view, 1, (Leeway){.may_decline = true});
    scatter_free(&lone);
}

TEST(one_ball_as_large_as_all_the_others_together_agrees)
{
    Balls balls = scatter_cube(3000, 3, 0.05, 11);
    scatter_radii(&balls, 0.05, 0.05);
    balls.particles.radii[7] = 2;
    assert_agrees_with_oracle(balls, view_from(vec3(3, 2, 10), vec3_all(0), 120, 90), 0.05);
}

TEST(a_far_droplet_and_the_rest_both_agree)
{
    for (int near_droplet = 0; near_droplet < 2; near_droplet++) {
        Balls balls = scatter_fountain(1000, 12);
        Vec3 droplet = vec3(3000, 40, -900);
        vec3_store(balls.particles.positions, droplet);
        View view =
            near_droplet ? view_from(vec3_add(droplet, vec3(0.9, 0.1, -0.3)), droplet, 60, 45) : fountain_view(120, 68);
        // The grid holds the droplet's place as a float, to a thousandth of its radius, which can move its outline.
        assert_depths_are(oracle_depths(&balls, &view), balls, view, balls.radius,
                          (Leeway){.grid_pixels = 4 * near_droplet});
    }
}

// The plane of the eye cuts the balls, so some rays start inside the solid and some outside.
TEST(orthographic_views_agree)
{
    Balls balls = scatter_cube(200, 3, 0.4, 13);
    View view = view_from(vec3(1, 1, 2), vec3(-2, -2, -4), 90, 70);
    view.camera.projection = PROJECTION_ORTHOGRAPHIC;
    double *depths;
    assert_succeeds(depths = mem_alloc(90 * 70, sizeof *depths, &err));
    for (int i = 0; i < 90 * 70; i++) {
        Vec3 origin, direction;
        oracle_camera_ray(&view, i % 90, i / 90, &origin, &direction);
        depths[i] = oracle_trace(&balls, origin, direction);
    }
    assert_depths_are(depths, balls, view, 0.4, (Leeway){0});
}

// Whether the pixel and its eight neighbours show one gently sloping piece of surface.
static bool is_away_from_silhouettes(const float *depth, int width, double rise)
{
    bool gentle = *depth > 0;
    for (int i = 0; i < 9; i++)
        gentle &= fabsf(depth[(i / 3 - 1) * width + i % 3 - 1] - *depth) < rise;
    return gentle;
}

TEST(the_mesh_lies_within_a_cell_of_the_picture)
{
    Balls balls = scatter_cube(150, 2.5, 0.5, 9);
    scatter_strengths(&balls, 0.15);
    View view = view_from(vec3(3, 2, 9), vec3_all(0), 200, 160);
    double cell_size = 0.06;
    Image cast = cast_with(NATIVE, &balls, &view), drawn;
    Mesh mesh;
    assert_succeeds(balls_mesh(&balls, (BallMeshing){.cell_size = cell_size}, &mesh, &(size_t){0}, &err));
    Drawable item = {&mesh, .bounds = mesh_bounds(&mesh)};
    MeshRenderer renderer = mesh_renderer_for(&item, 1, &view);
    Technique technique = picture_technique(view.samples, renderer == MESHES_EGL);
    assert_succeeds(picture_draw_meshes(&item, 1, &view, renderer, technique, &drawn, &err));
    int compared = 0;
    for (int i = view.width + 1; i < view.width * (view.height - 1) - 1; i++) {
        if (is_away_from_silhouettes(cast.depth + i, view.width, 0.15)) {
            assert_float_equal(drawn.depth[i], cast.depth[i], cell_size);
            compared++;
        }
    }
    assert_true(compared > view.width * view.height / 5);
    image_free(&cast);
    image_free(&drawn);
    mesh_free(&mesh);
    scatter_free(&balls);
}

static int color_distance(Color a, Color b)
{
    return MAX(MAX(abs(a.red - b.red), abs(a.green - b.green)), MAX(abs(a.blue - b.blue), abs(a.alpha - b.alpha)));
}

TEST(tracers_paint_alike)
{
    Balls balls = scatter_cube(300, 3, 0.4, 7);
    scatter_colors(&balls);
    View view = view_from(vec3(3, 2, 10), vec3_all(0), 101, 75);
    view.wants_pixels = true;
    view.samples = 4;
    Look floored = {.floor_normal = vec3(0, 1, 0), .floor_level = -2.5, .stage = {vec3_all(-3), vec3_all(3)}};
    Look looks[] = {{0}, floored, floored, floored, floored, floored};
    looks[2].lighting = looks[3].lighting = looks[4].lighting = looks[5].lighting = LIGHTING_FULL;
    looks[3].material = SURFACE_METAL;
    looks[4].material = SURFACE_WATER;
    looks[5].color = (ColorChoice){true, {255, 128, 0, 100}};
    looks[5].background.given = true;
    for (size_t look = 0; look < COUNT_OF(looks); look++) {
        view.look = looks[look];
        view.look.tint.alpha = UINT8_MAX;
        Image native = cast_with(NATIVE, &balls, &view);
        for (Tracer tracer = NATIVE_BASELINE; tracer < TRACER_COUNT; tracer++) {
            Image other = cast_with(tracer, &balls, &view);
            int unlike = 0;
            for (int i = 0; i < view.width * view.height; i++)
                unlike += color_distance(native.pixels[i], other.pixels[i]) > 4;
            if (unlike > view.width * view.height / 200)
                fail_msg("look %zu, tracer %d: %d pixels differ", look, tracer, unlike);
            image_free(&other);
        }
        image_free(&native);
    }
    scatter_free(&balls);
}

TEST(pictures_do_not_depend_on_the_thread_count)
{
    Balls balls = scatter_fountain(5000, 8);
    View view = fountain_view(200, 130);
    view.wants_pixels = true;
    view.samples = 5;
    view.look.lighting = LIGHTING_FULL;
    int threads = compute_threads();
    compute_set_threads(1);
    Image alone = cast_with(NATIVE, &balls, &view);
    compute_set_threads(7);
    Image together = cast_with(NATIVE, &balls, &view);
    compute_set_threads(threads);
    assert_memory_equal(alone.pixels, together.pixels, sizeof(Color) * 200 * 130);
    image_free(&alone);
    image_free(&together);
    scatter_free(&balls);
}

// The outline is a circle, so the share of each pixel that it covers is known.
TEST(alpha_is_coverage_at_every_sample_count)
{
    Balls balls = scatter_cube(1, 0, 1, 0);
    View view = view_from(vec3(0, 0, 4), vec3_all(0), 90, 90);
    view.wants_pixels = view.look.background.given = true;
    double outline = 45 / tan(M_PI / 8) / sqrt(15);
    for (view.samples = 1; view.samples <= 16; view.samples++) {
        Image image = cast_with((Tracer)(view.samples % TRACER_COUNT), &balls, &view);
        double error = 0;
        for (int i = 0; i < 90 * 90; i++) {
            int row = i / 90;
            double covered = CLAMP(outline - hypot(i % 90 - 44.5, row - 44.5) + 0.5, 0, 1);
            error += fabs(image.pixels[i].alpha / 255.0 - covered);
            // Straight alpha: the background's black is not mixed in.
            assert_true(!image.pixels[i].alpha || image.pixels[i].blue > 50);
        }
        assert_true(image.transparent);
        assert_true(error / (2 * M_PI * outline) < 0.3 / sqrt(view.samples));
        image_free(&image);
    }
    scatter_free(&balls);
}

static bool cast_small(void *engine, Error *err)
{
    Balls balls = {{.count = 2, .positions = (float[]){0, 0, 0, 1.5F, 0, 0}}, NULL, 1, 2, 0.4F, 3};
    View view = view_from(vec3(0, 0, 6), vec3_all(0), 24, 16);
    view.wants_pixels = true;
    view.samples = 4;
    view.look.lighting = *(RayEngine *)engine == RAYS_NATIVE_GRID ? LIGHTING_FULL : LIGHTING_PLAIN;
    Image image;
    bool done = ray_cast(&balls, &view, &(RayEngine){*(RayEngine *)engine}, &image, err);
    assert_true(done || (!image.pixels && !image.depth));
    image_free(&image);
    return done;
}

TEST(each_failed_allocation_is_reported)
{
    assert_survives_each_failed_allocation(cast_small, &(RayEngine){RAYS_NATIVE});
    assert_survives_each_failed_allocation(cast_small, &(RayEngine){RAYS_NATIVE_GRID});
    assert_survives_each_failed_allocation(cast_small, &(RayEngine){RAYS_COMPUTE});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fountains_of_every_size_agree),
        cmocka_unit_test(radii_of_1_to_20_agree),
        cmocka_unit_test(negative_balls_agree),
        cmocka_unit_test(cameras_in_the_cloud_agree_outside_and_inside_the_solid),
        cmocka_unit_test(scenes_agree_at_any_scale_and_far_from_the_origin),
        cmocka_unit_test(clumps_of_20000_agree),
        cmocka_unit_test(rays_that_outlast_a_shaders_patience_still_arrive),
        cmocka_unit_test(one_ball_as_large_as_all_the_others_together_agrees),
        cmocka_unit_test(a_far_droplet_and_the_rest_both_agree),
        cmocka_unit_test(orthographic_views_agree),
        cmocka_unit_test(the_mesh_lies_within_a_cell_of_the_picture),
        cmocka_unit_test(tracers_paint_alike),
        cmocka_unit_test(pictures_do_not_depend_on_the_thread_count),
        cmocka_unit_test(alpha_is_coverage_at_every_sample_count),
        cmocka_unit_test(each_failed_allocation_is_reported),
    };
    return cmocka_run_group_tests(tests, start_renderer, stop_renderer);
}
