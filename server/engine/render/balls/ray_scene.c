#include "render/balls/ray_scene.h"

#include "render/camera.h"
#include "render/studio.h"

// In reaches. A longer probe from the surface would have to be split.
#define FIRST_SPAN 1.3
#define TILES_PER_RADIUS 8.0

static const struct {
    float matte, ior, haze;
    float absorbing; // For each radius of the subject.
} optics[] = {
    [SURFACE_PLASTIC] = {.matte = 1},
    [SURFACE_METAL] = {.matte = 0.15F},
    [SURFACE_GLASS] = {.ior = 1.5F, .absorbing = 3},
    [SURFACE_WATER] = {.ior = 1.33F, .haze = 0.25F, .absorbing = 4},
};

static Triple triple(Vec3 v)
{
    return (Triple){(float)v.x, (float)v.y, (float)v.z, 0};
}

static Triple channels(Color color)
{
    return (Triple){color.red / 255.0F, color.green / 255.0F, color.blue / 255.0F, color.alpha / 255.0F};
}

// Every sample has a row and a column of its own, and the golden ratio spreads the rows evenly. One sample is the
// centre, and four are the rotated grid.
void sample_offset(int sample, int count, int *x, int *y)
{
    const uint32_t golden = 0x9E3779B9, half = 0x80000000;
    int row = 0;
    for (int other = 0; other < count; other++)
        row += half + golden * (uint32_t)other < half + golden * (uint32_t)sample;
    *x = (2 * sample + 1) * SUBPIXELS / (2 * count);
    *y = (2 * row + 1) * SUBPIXELS / (2 * count);
}

static void spread_samples(RayScene *scene, Vec3 sky, Vec3 across)
{
    for (int i = 0, x, y; i < scene->samples; i++) {
        sample_offset(i, scene->samples, &x, &y);
        scene->offsets[i] = (Triple){.x = (float)x / SUBPIXELS, .y = (float)y / SUBPIXELS};
    }
    // A Fibonacci spiral around the floor's normal, dealt out so that neighbours differ most.
    static const int bayer[SPOKE_SIDE * SPOKE_SIDE] = {0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5};
    for (size_t i = 0; i < COUNT_OF(bayer); i++) {
        double rise = 1 - (2.0 * bayer[i] + 1) / (SPOKE_SIDE * SPOKE_SIDE), turn = bayer[i] * M_PI * (3 - sqrt(5));
        Vec3 level = vec3_add_scaled(vec3_scale(across, cos(turn)), vec3_cross(across, sky), sin(turn));
        scene->spokes[i] = triple(vec3_add_scaled(vec3_scale(sky, rise), level, sqrt(1 - rise * rise)));
    }
}

static Triple in_cells(const GridShape *shape, Vec3 point)
{
    return triple(vec3_scale(vec3_sub(point, shape->low), 1 / shape->cell));
}

static void place_camera(RayScene *scene, const View *view, const CameraBasis *basis, const GridShape *shape,
                         Vec3 origin)
{
    scene->eye = in_cells(shape, vec3_sub(view->camera.eye, origin));
    scene->right = triple(basis->right);
    scene->up = triple(basis->up);
    scene->back = triple(vec3_scale(basis->forward, -1));
    scene->key = triple(studio_key(&view->camera, &view->look));
    scene->key_in_view = triple(studio_key_in_view(&view->camera, &view->look));
    scene->parallel = basis->parallel;
    double unit = basis->parallel ? shape->cell : 1;
    scene->left = (float)(-basis->half_width / unit);
    scene->top = (float)(basis->half_height / unit);
    scene->pixel = (float)(2 * basis->half_height / view->height / unit);
}

static void place_floor(RayScene *scene, const View *view, const CameraBasis *basis, const GridShape *shape,
                        Vec3 origin)
{
    const Look *look = &view->look;
    Box stage = vec3_largest(box_size(look->stage)) > 0 ? look->stage : box_move(shape->reached, origin);
    scene->radius = (float)MAX(vec3_length(box_size(stage)) / 2 / shape->cell, 1e-6);
    bool has_floor = vec3_length(look->floor_normal) > 0;
    Vec3 sky = has_floor                          ? look->floor_normal
               : vec3_length(view->camera.up) > 0 ? vec3_normalize(view->camera.up)
                                                  : basis->up;
    Vec3 across = vec3_normalize(vec3_add_scaled(basis->right, sky, -vec3_dot(basis->right, sky)));
    Vec3 middle = vec3_add_scaled(box_centre(stage), sky, look->floor_level - vec3_dot(box_centre(stage), sky));
    scene->has_floor = has_floor && (basis->parallel ? vec3_dot(basis->forward, sky) < 0
                                                     : vec3_dot(view->camera.eye, sky) > look->floor_level);
    scene->sky = triple(sky);
    scene->across = triple(across);
    scene->middle = in_cells(shape, vec3_sub(middle, origin));
    Vec3 tile = vec3_normalize(vec3_cross(sky, fabs(sky.x) > 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0)));
    scene->tile_u = triple(vec3_scale(tile, TILES_PER_RADIUS / 2 / scene->radius));
    scene->tile_v = triple(vec3_scale(vec3_cross(sky, tile), TILES_PER_RADIUS / 2 / scene->radius));
    spread_samples(scene, sky, across);
}

RayScene ray_scene_of(const Balls *balls, const View *view, const GridShape *shape)
{
    const Look *look = &view->look;
    assert(view->samples >= 1 && view->samples <= MOST_SAMPLES);
    // The margin keeps a ray's way in clear of a surface that lies at the very end of a ball's reach.
    Box reached = box_grow(shape->reached, 0.01 * shape->cell + 1e-6 * vec3_largest(box_size(shape->reached)));
    RayScene scene = {
        .cells = triple(vec3(shape->cells[0], shape->cells[1], shape->cells[2])),
        .low = in_cells(shape, reached.low),
        .high = in_cells(shape, reached.high),
        .tint = channels(look->color.given ? look->color.color : look->tint),
        .background = channels(look->background.color),
        .width = view->width,
        .height = view->height,
        .samples = view->samples,
        .cell = (float)shape->cell,
        .threshold = balls->threshold,
        .cubic = balls->falloff == 3,
        .weighted = balls->strengths != NULL,
        .colored = balls->particles.colors && !look->color.given,
        .first_span = (float)(FIRST_SPAN * shape->reach / shape->cell),
        .has_background = look->background.given,
        .shadows = look->lighting >= LIGHTING_SHADOWS,
        .occlusion = look->lighting == LIGHTING_FULL && optics[look->material].ior == 0,
        .matte = optics[look->material].matte,
        .metallic = look->material == SURFACE_METAL,
        .ior = optics[look->material].ior,
        .haze = optics[look->material].haze,
    };
    CameraBasis basis = camera_basis(&view->camera, (double)view->width / view->height);
    place_camera(&scene, view, &basis, shape, balls->particles.origin);
    place_floor(&scene, view, &basis, shape, balls->particles.origin);
    scene.absorbing = optics[look->material].absorbing / scene.radius;
    return scene;
}
