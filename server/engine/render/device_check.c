#include "render/device_check.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/compute.h"
#include "geometry/balls/emitter.h"
#include "render/balls/ray_caster.h"
#include "render/gl_thread.h"
#include "render/mesh_picture.h"

// Rounding moves a few pixels' rays across an edge. A pixel differs if a channel does by more than this, out of 255.
enum { TOLERANCE = 8 };
#define MOST_UNLIKE 0.01

// The first that a device draws decides whether it is faster.
static const struct {
    const char *name;
    int balls, width, height;
    Substance material;
    bool is_mesh;
} trials[DEVICE_TRIALS] = {
    {"shadows", 10000, 640, 360, SURFACE_PLASTIC, false},
    {"water", 300, 256, 144, SURFACE_WATER, false},
    {"a mesh", 300, 640, 360, SURFACE_PLASTIC, true},
};

// A spray of balls on a floor, and its mesh if the trial draws that.
typedef struct TrialScene {
    Balls balls;
    Mesh mesh;
    View view;
} TrialScene;

static bool make_scene(int trial, TrialScene *out, Error *err)
{
    Emitter spray = {trials[trial].balls,        1,          2.4 / cbrt(trials[trial].balls), 3, 9.81,
                     .velocity = vec3(0, 11, 0), .spread = 2};
    Look look = {.tint = {96, 190, 232, 255},
                 .lighting = LIGHTING_FULL,
                 .material = trials[trial].material,
                 .floor_normal = vec3(0, 1, 0),
                 .stage = {vec3(-6, 0, -6), vec3(6, 7, 6)}};
    *out = (TrialScene){.balls = {.reach = 2, .threshold = 0.42F, .falloff = 3}};
    out->view = (View){{vec3(6, 6, 12), vec3(0, 2, 0), vec3(0, 1, 0), .fov = 45},
                       look,
                       trials[trial].width,
                       trials[trial].height,
                       trials[trial].is_mesh ? 1 : 4,
                       .wants_pixels = true};
    return emitter_at(&spray, 0, &out->balls.particles, err) &&
           (!trials[trial].is_mesh ||
            balls_mesh(&out->balls, (BallMeshing){.cell_size = spray.radius / 3}, &out->mesh, &(size_t){0}, err));
}

static bool draw(const TrialScene *scene, bool on_device, Image *out, Error *err)
{
    if (scene->mesh.triangle_count) {
        Drawable item = {&scene->mesh, .bounds = mesh_bounds(&scene->mesh)};
        return picture_draw_meshes(&item, 1, &scene->view, on_device ? MESHES_EGL : MESHES_NATIVE,
                                   picture_technique(1, false), out, err);
    }
    RayEngine engine = on_device ? RAYS_COMPUTE : RAYS_NATIVE;
    return ray_cast(&scene->balls, &scene->view, &engine, out, err) &&
           (!on_device || engine == RAYS_COMPUTE || error_set(err, ERROR_UNAVAILABLE, "its shaders gave up"));
}

// The first time pays for compiling shaders and for fresh memory.
static bool draw_twice(const TrialScene *scene, bool on_device, Image *out, double *milliseconds, Error *err)
{
    if (!draw(scene, on_device, out, err))
        return false;
    image_free(out);
    double start = clock_now();
    bool drawn = draw(scene, on_device, out, err);
    *milliseconds = clock_milliseconds_since(start);
    return drawn;
}

static double share_unlike(const Image *one, const Image *other)
{
    const uint8_t *a = (const uint8_t *)one->pixels, *b = (const uint8_t *)other->pixels;
    size_t count = (size_t)one->width * (size_t)one->height, unlike = 0;
    for (size_t i = 0; i < count; i++, a += sizeof(Color), b += sizeof(Color))
        unlike += MAX(MAX(abs(a[0] - b[0]), abs(a[1] - b[1])), MAX(abs(a[2] - b[2]), abs(a[3] - b[3]))) > TOLERANCE;
    return (double)unlike / (double)count;
}

// Writes the verdict if the trial goes against the device.
static bool run_trial(int number, DeviceCheck *check, Error *err)
{
    DeviceTrial *trial = &check->trials[number];
    TrialScene scene;
    Image native = {0}, device = {0};
    bool done = make_scene(number, &scene, err) && draw_twice(&scene, false, &native, &trial->native_ms, err);
    trial->drawn = done && draw_twice(&scene, true, &device, &trial->device_ms, err);
    trial->unlike = trial->drawn ? share_unlike(&native, &device) : 0;
    if (done && !trial->drawn)
        snprintf(check->verdict, sizeof check->verdict, "the device failed to draw %s: %.400s", trial->name,
                 err->detail);
    else if (trial->unlike > MOST_UNLIKE)
        snprintf(check->verdict, sizeof check->verdict,
                 "the device differs from the processor in %.1f%% of the pixels of %s", 100 * trial->unlike,
                 trial->name);
    image_free(&native);
    image_free(&device);
    mesh_free(&scene.mesh);
    particles_free(&scene.balls.particles);
    return done && task_continue(err);
}

bool device_check(DeviceCheck *out, Error *err)
{
    *out = (DeviceCheck){0};
    const DeviceTrial *timed = NULL;
    for (int i = 0; i < DEVICE_TRIALS; i++) {
        out->trials[i].name = trials[i].name;
        if ((trials[i].is_mesh || renderer_limits().storage) && !run_trial(i, out, err))
            return false;
        timed = !timed && out->trials[i].drawn ? &out->trials[i] : timed;
    }
    out->agrees = timed && !out->verdict[0];
    if (out->agrees) {
        out->is_faster = timed->device_ms < timed->native_ms;
        snprintf(out->verdict, sizeof out->verdict, "the device agrees with the processor, %s: %.1f ms against %.1f ms",
                 out->is_faster ? "and is faster" : "but is slower", timed->device_ms, timed->native_ms);
    }
    return true;
}

bool device_settle(Error *err)
{
    DeviceCheck check;
    if (!renderer_awaits_verdict())
        return true;
    if (!device_check(&check, err))
        return false;
    renderer_give_verdict(check.agrees && check.is_faster, check.verdict);
    return true;
}
