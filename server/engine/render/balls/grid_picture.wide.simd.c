// A batch of samples is traced together, and the paths that they branch into wait on a stack for the next batches.
#include "render/balls/grid_picture.h"

#include "base/compute.h"
#include "render/balls/bins.h"
#include "render/balls/grid_trace.h"

typedef struct PathStack *Paths;
typedef const uint32_t *Plane;

#include "shaders/rays_light.glsl"
#include "shaders/rays_occlusion.glsl"

// The weights of a sample's paths add up to 1 at most, and only one is under LEAST_WEIGHT.
enum { PACKETS = RAY_BATCH / WIDE_LANES, MOST_PATHS = 21 * RAY_BATCH, PATH_WORDS = sizeof(Path) / sizeof(Real) };

typedef union PathWords {
    Path path;
    Real words[PATH_WORDS];
} PathWords;

typedef struct PathStack {
    I32xN pushed_samples; // Those of the packet that is being shaded.
    size_t count;
    uint32_t words[PATH_WORDS][MOST_PATHS + 3 * WIDE_LANES], samples[MOST_PATHS + 3 * WIDE_LANES];
} PathStack;

typedef struct SampleBatch {
    Real x[PACKETS], y[PACKETS]; // In pixels.
    size_t count;
    Shade shades[PACKETS];

    // The paths that are being traced.
    PathWords paths[PACKETS];
    I32xN samples[PACKETS];
    Hit hits[PACKETS];
    RayBatch rays;
    PathStack stack;
} SampleBatch;

LANE_FUNCTION void path_push(Paths paths, Mask wanted, Path path)
{
    if (!mask_any(wanted))
        return;
    Real words[] = {path.ray.origin.x,    path.ray.origin.y,    path.ray.origin.z, path.ray.direction.x,
                    path.ray.direction.y, path.ray.direction.z, path.ray.side,     path.weight.x,
                    path.weight.y,        path.weight.z,        path.bounces,      path.medium};
    _Static_assert(sizeof words == sizeof path, "every member is kept, in its order");
    size_t count = paths->count;
#pragma GCC unroll 16
    for (size_t i = 0; i < PATH_WORDS; i++)
        i32xn_store_where(paths->words[i] + count, (I32xN)words[i], wanted);
    paths->count = count + i32xn_store_where(paths->samples + count, paths->pushed_samples, wanted);
    assert(paths->count <= MOST_PATHS);
}

ALWAYS_INLINE bool are_consecutive(I32xN indices)
{
    return !u32xn_differ((Bits)indices, (Bits)(WIDE_INDICES + indices[0]));
}

// Spare lanes are paths of no weight, with the sample -1.
ALWAYS_INLINE I32xN samples_where(Mask present, I32xN samples)
{
    return (I32xN)real_select(present, (Real)samples, (Real)(samples | -1));
}

LANE_FUNCTION Bits occlusion_texel(Plane plane, Real index)
{
    I32xN at = f32xn_to_int(index);
    if (are_consecutive(at))
        return (Bits)i32xn_load(plane + at[0]);
    if (!u32xn_differ((Bits)(at - at[0]) / WIDE_LANES, (Bits){0}))
        return (Bits)i32xn_permute(i32xn_load(plane + at[0]), at - at[0]);
    return (Bits)f32xn_gather((const float *)plane, at);
}

ALWAYS_INLINE Ray ray_of(const Ray *ray)
{
    return (Ray){real3_of(ray->origin), real3_of(ray->direction), ray->side};
}

ALWAYS_INLINE void ray_keep(Ray *to, Ray ray)
{
    to->origin = real3_of(ray.origin);
    to->direction = real3_of(ray.direction);
    to->side = ray.side;
}

ALWAYS_INLINE Hit hit_of(const Hit *hit)
{
    return (Hit){hit->on_balls,         hit->on_floor,        hit->along, real3_of(hit->position),
                 real3_of(hit->normal), real3_of(hit->color), hit->away};
}

ALWAYS_INLINE void hit_keep(Hit *to, Hit hit)
{
    to->on_balls = hit.on_balls;
    to->on_floor = hit.on_floor;
    to->along = hit.along;
    to->position = real3_of(hit.position);
    to->normal = real3_of(hit.normal);
    to->color = real3_of(hit.color);
    to->away = hit.away;
}

ALWAYS_INLINE void ask(RayBatch *rays, size_t packet, Ray ray, Real limit)
{
    rays->origin[packet] = real3_of(ray.origin);
    rays->direction[packet] = real3_of(ray.direction);
    rays->side[packet] = ray.side;
    rays->limit[packet] = limit;
}

ALWAYS_INLINE Mask lanes_present(const SampleBatch *batch, size_t packet)
{
    return i32xn_above(batch->samples[packet], -1);
}

static void start_paths(const BallGrid *grid, SampleBatch *batch)
{
    const RayScene *scene = grid->scene;
    batch->rays.packets = howmany(batch->count, WIDE_LANES);
    for (size_t i = 0; i < batch->rays.packets; i++) {
        batch->samples[i] =
            samples_where(first_lanes(batch->count - i * WIDE_LANES), WIDE_INDICES + (int32_t)(i * WIDE_LANES));
        Ray ray = camera_ray(scene, batch->x[i], batch->y[i]);
        if (i == 0 || scene->parallel) {
            FieldSum sum;
            Real3 origin = real3_of(ray.origin);
            WIDE(ball_grid_sum)(grid, &origin, wide_mask_bits(among_balls(scene, origin)), &sum);
            ray.side = side_of(scene, origin, sum);
        } else {
            ray.side = batch->paths[0].path.ray.side;
        }
        Path *to = &batch->paths[i].path, path = path_start(scene, ray);
        ray_keep(&to->ray, ray);
        to->weight = gray(real_where(lanes_present(batch, i), real(1)));
        to->bounces = path.bounces;
        to->medium = path.medium;
    }
}

static void pop_paths(SampleBatch *batch)
{
    PathStack *stack = &batch->stack;
    size_t count = MIN(stack->count, RAY_BATCH), first = stack->count -= count;
    batch->rays.packets = howmany(count, WIDE_LANES);
    for (size_t i = 0; i < batch->rays.packets; i++) {
        Mask present = first_lanes(count - i * WIDE_LANES);
        for (size_t word = 0; word < PATH_WORDS; word++)
            batch->paths[i].words[word] = real_where(present, real_load(stack->words[word] + first + i * WIDE_LANES));
        batch->samples[i] = samples_where(present, i32xn_load(stack->samples + first + i * WIDE_LANES));
    }
}

static bool trace_paths(const BallGrid *grid, SampleBatch *batch, RayPurpose purpose, Error *err)
{
    for (size_t i = 0; i < batch->rays.packets; i++) {
        Ray ray = ray_of(&batch->paths[i].path.ray);
        ask(&batch->rays, i, ray, real_where(lanes_present(batch, i), floor_distance(grid->scene, ray)));
    }
    return WIDE(ball_grid_trace)(grid, &batch->rays, purpose, err);
}

// Stands in for trace_paths() where the samples are pixels' centres.
static void recall_depths(const GridPicture *picture, SampleBatch *batch)
{
    const RayScene *scene = picture->grid->scene;
    for (size_t i = 0; i < batch->rays.packets; i++) {
        I32xN pixel = f32xn_to_int(batch->y[i]) * scene->width + f32xn_to_int(batch->x[i]);
        Real depth =
            !are_consecutive(pixel) ? f32xn_gather(picture->depth, pixel) : real_load(picture->depth + pixel[0]);
        batch->rays.along[i] = depth / depth_rate(scene, ray_of(&batch->paths[i].path.ray));
    }
}

ALWAYS_INLINE Hit find_hit(const BallGrid *grid, Ray ray, Real along)
{
    Hit hit = floor_hit(grid->scene, ray);
    unsigned lanes = wide_mask_bits(is_less(real(0), along));
    if (!lanes)
        return hit;
    FieldSum sum;
    Real3 points = ray_at(ray, along);
    WIDE(ball_grid_sum)(grid, &points, lanes, &sum);
    return ball_hit(grid->scene, ray, hit, along, sum);
}

// Ends the paths where they were traced to. The first of a batch come from the camera, one for each sample in order.
static bool end_paths(const GridPicture *picture, SampleBatch *batch, bool are_first, Error *err)
{
    const RayScene *scene = picture->grid->scene;
    RayBatch *rays = &batch->rays;
    for (size_t i = 0; i < rays->packets; i++) {
        Ray ray = ray_of(&batch->paths[i].path.ray);
        Hit hit = find_hit(picture->grid, ray, rays->along[i]);
        hit_keep(&batch->hits[i], hit);
        if (scene->shadows)
            ask(rays, i, shadow_ray(scene, ray, hit),
                real_where(lanes_present(batch, i), shadow_limit(scene, ray, hit)));
    }
    if (scene->shadows && !WIDE(ball_grid_trace)(picture->grid, rays, RAYS_BLOCKED, err))
        return false;
    for (size_t i = 0; i < rays->packets; i++) {
        const Path *kept = &batch->paths[i].path;
        Path path = {ray_of(&kept->ray), real3_of(kept->weight), kept->bounces, kept->medium};
        Hit hit = hit_of(&batch->hits[i]);
        Real lit = scene->shadows ? key_visibility(scene, path.ray, hit, is_less(real(0), rays->along[i])) : real(1),
             open = real(1);
        if (are_first && scene->occlusion && mask_any(mask_or(hit.on_balls, hit.on_floor)))
            open = occlusion_at(scene, picture->blurred, batch->x[i], batch->y[i], hit_depth(scene, path.ray, hit));
        batch->stack.pushed_samples = batch->samples[i];
        Shade shade = path_end(scene, &batch->stack, path, hit, lit, open);
        if (are_first) {
            batch->shades[i].color = real3_of(shade.color);
            batch->shades[i].alpha = shade.alpha;
            continue;
        }
        EACH_BIT (lane, wide_mask_bits(lanes_present(batch, i))) {
            uint32_t sample = (uint32_t)batch->samples[i][lane];
            Shade *sum = &batch->shades[sample / WIDE_LANES];
            sum->color.x[sample % WIDE_LANES] += shade.color.x[lane];
            sum->color.y[sample % WIDE_LANES] += shade.color.y[lane];
            sum->color.z[sample % WIDE_LANES] += shade.color.z[lane];
            sum->alpha[sample % WIDE_LANES] += shade.alpha[lane];
        }
    }
    return true;
}

// Gives each sample its colour.
static bool shade_samples(const GridPicture *picture, SampleBatch *batch, Error *err)
{
    const BallGrid *grid = picture->grid;
    start_paths(grid, batch);
    batch->stack.count = 0;
    if (picture->pass == DRAW_CENTRES)
        recall_depths(picture, batch);
    else if (!trace_paths(grid, batch, RAYS_FROM_CAMERA, err))
        return false;
    if (!end_paths(picture, batch, true, err))
        return false;
    while (batch->stack.count) {
        pop_paths(batch);
        if (!trace_paths(grid, batch, RAYS_FROM_SURFACE, err) || !end_paths(picture, batch, false, err))
            return false;
    }
    for (size_t i = 0; i < howmany(batch->count, WIDE_LANES); i++) {
        Shade *kept = &batch->shades[i];
        Shade shade = shade_pixel(grid->scene, (Shade){real3_of(kept->color), kept->alpha}, batch->x[i], batch->y[i]);
        kept->color = real3_of(shade.color);
        kept->alpha = shade.alpha;
    }
    return true;
}

// Samples at the centres of every pixel of the area, or every other. A row starts a packet, and fills it with its last.
static void aim_at_centres(SampleBatch *batch, Rectangle area, int spacing)
{
    size_t packet = 0;
    for (int y = area.y; y < area.y + area.height; y += spacing) {
        for (int x = area.x; x < area.x + area.width; x += WIDE_LANES * spacing, packet++) {
            batch->x[packet] =
                real_min(f32xn_from_int(WIDE_INDICES * spacing + x), real((float)(area.x + area.width - 1))) + 0.5F;
            batch->y[packet] = real((float)y + 0.5F);
        }
    }
    batch->count = packet * WIDE_LANES;
}

// Stores a packet of aim_at_centres() in a plane of four bytes a sample.
ALWAYS_INLINE void store_packet(const RayScene *scene, const SampleBatch *batch, size_t packet, int spacing,
                                void *plane, I32xN words)
{
    size_t columns = (size_t)howmany(scene->width, spacing), column = (size_t)batch->x[packet][0] / (size_t)spacing;
    uint32_t *to = (uint32_t *)plane + (size_t)batch->y[packet][0] / (size_t)spacing * columns + column;
    store_lanes(to, words, columns - column);
}

static bool measure_depths(const GridPicture *picture, SampleBatch *batch, Error *err)
{
    const RayScene *scene = picture->grid->scene;
    start_paths(picture->grid, batch);
    if (!trace_paths(picture->grid, batch, RAYS_FROM_CAMERA, err))
        return false;
    for (size_t i = 0; i < batch->rays.packets; i++) {
        Real depth = batch->rays.along[i] * depth_rate(scene, ray_of(&batch->paths[i].path.ray));
        store_packet(scene, batch, i, 1, picture->depth, (I32xN)depth);
    }
    return true;
}

static bool measure_occlusion(const GridPicture *picture, SampleBatch *batch, Error *err)
{
    const RayScene *scene = picture->grid->scene;
    RayBatch *rays = &batch->rays;
    start_paths(picture->grid, batch);
    recall_depths(picture, batch);
    Real depths[PACKETS];
    for (size_t i = 0; i < rays->packets; i++) {
        Ray ray = ray_of(&batch->paths[i].path.ray);
        Hit hit = find_hit(picture->grid, ray, rays->along[i]);
        depths[i] = hit_depth(scene, ray, hit);
        // A packet starts at a multiple of eight texels.
        const Triple *spokes = scene->spokes + (size_t)batch->y[i][0] / 2 % SPOKE_SIDE * SPOKE_SIDE;
        I32xN at = WIDE_INDICES % SPOKE_SIDE * (int32_t)(sizeof(Triple) / sizeof(float));
        ray = occlusion_ray(
            ray, hit, real3(f32xn_gather(&spokes->x, at), f32xn_gather(&spokes->y, at), f32xn_gather(&spokes->z, at)));
        ask(rays, i, ray, occlusion_limit(scene, ray, hit));
    }
    if (!WIDE(ball_grid_trace)(picture->grid, rays, RAYS_BLOCKED, err))
        return false;
    for (size_t i = 0; i < rays->packets; i++) {
        Ray ray = {real3_of(rays->origin[i]), real3_of(rays->direction[i]), rays->side[i]};
        store_packet(scene, batch, i, 2, picture->occlusion,
                     (I32xN)occlusion_found(scene, ray, rays->along[i], depths[i]));
    }
    return true;
}

static bool blur_occlusion(const GridPicture *picture, SampleBatch *batch, Error *err)
{
    (void)err;
    const RayScene *scene = picture->grid->scene;
    for (size_t i = 0; i < batch->count / WIDE_LANES; i++) {
        Bits texels =
            occlusion_blur(scene, picture->occlusion, real_floor(batch->x[i] * 0.5F), real_floor(batch->y[i] * 0.5F));
        store_packet(scene, batch, i, 2, picture->blurred, (I32xN)texels);
    }
    return true;
}

static bool draw_centres(const GridPicture *picture, SampleBatch *batch, Error *err)
{
    if (!shade_samples(picture, batch, err))
        return false;
    for (size_t i = 0; i < batch->count / WIDE_LANES; i++) {
        Shade shade = {real3_of(batch->shades[i].color), batch->shades[i].alpha};
        store_packet(picture->grid->scene, batch, i, 1, picture->pixels, (I32xN)pixel_bits(shade));
    }
    return true;
}

// Each pixel has one lane, in as many packets as it has samples.
static bool draw_edges(const GridPicture *picture, SampleBatch *batch, const int32_t *xs, const int32_t *ys,
                       size_t count, Error *err)
{
    const RayScene *scene = picture->grid->scene;
    size_t samples = (size_t)scene->samples, packet = 0;
    for (size_t first = 0; first < count; first += WIDE_LANES) {
        for (size_t sample = 0; sample < samples; sample++, packet++) {
            batch->x[packet] = f32xn_from_int(i32xn_load(xs + first)) + scene->offsets[sample].x;
            batch->y[packet] = f32xn_from_int(i32xn_load(ys + first)) + scene->offsets[sample].y;
        }
    }
    batch->count = packet * WIDE_LANES;
    if (!shade_samples(picture, batch, err))
        return false;
    const Shade *shade = batch->shades;
    for (size_t first = 0; first < count; first += WIDE_LANES) {
        Shade mean = {gray(real(0)), real(0)};
        for (size_t sample = 0; sample < samples; sample++, shade++) {
            mean.color = real3_add_scaled(mean.color, real3_of(shade->color), real(1 / (float)samples));
            mean.alpha += shade->alpha * (1 / (float)samples);
        }
        Bits colors = pixel_bits(mean);
        for (size_t i = first; i < MIN(first + WIDE_LANES, count); i++)
            memcpy(picture->pixels + (size_t)ys[i] * (size_t)scene->width + xs[i], &(uint32_t){colors[i - first]},
                   sizeof(Color));
    }
    return true;
}

static bool draw_bin_edges(const GridPicture *picture, int bin, Rectangle area, SampleBatch *batch, Error *err)
{
    int32_t xs[BIN_SIDE * BIN_SIDE + WIDE_LANES], ys[BIN_SIDE * BIN_SIDE + WIDE_LANES];
    size_t count = 0, most = PACKETS / (size_t)picture->grid->scene->samples * WIDE_LANES;
    for (unsigned tile = 0; tile < BIN_TILE_COUNT; tile++) {
        EACH_BIT (pixel, picture->edges[(size_t)bin * BIN_TILE_COUNT + tile]) {
            xs[count] = area.x + (int32_t)(tile % BIN_TILES * TILE_SIDE + pixel % TILE_SIDE);
            ys[count] = area.y + (int32_t)(tile / BIN_TILES * TILE_SIDE + pixel / TILE_SIDE);
            count += xs[count] < area.x + area.width && ys[count] < area.y + area.height;
        }
    }
    for (size_t i = count; i % WIDE_LANES; i++) {
        xs[i] = xs[count - 1];
        ys[i] = ys[count - 1];
    }
    for (size_t first = 0; first < count; first += most) {
        if (!draw_edges(picture, batch, xs + first, ys + first, MIN(count - first, most), err))
            return false;
    }
    return true;
}

bool WIDE(grid_picture_bin)(const GridPicture *picture, int bin, void **scratch, Error *err)
{
    static bool (*const passes[])(const GridPicture *, SampleBatch *, Error *) = {[DRAW_DEPTH] = measure_depths,
                                                                                  [DRAW_OCCLUSION] = measure_occlusion,
                                                                                  [DRAW_BLUR] = blur_occlusion,
                                                                                  [DRAW_CENTRES] = draw_centres};
    if (!*scratch)
        *scratch = mem_alloc(1, sizeof(SampleBatch), err);
    SampleBatch *batch = *scratch;
    if (!batch)
        return false;
    const RayScene *scene = picture->grid->scene;
    int columns = howmany(scene->width, BIN_SIDE), x = bin % columns * BIN_SIDE, y = bin / columns * BIN_SIDE;
    Rectangle area = {x, y, MIN(scene->width - x, BIN_SIDE), MIN(scene->height - y, BIN_SIDE)};
    if (picture->pass == DRAW_EDGES)
        return draw_bin_edges(picture, bin, area, batch, err);
    int spacing = picture->pass == DRAW_OCCLUSION || picture->pass == DRAW_BLUR ? 2 : 1;
    for (int rows = RAY_BATCH / BIN_SIDE * spacing * spacing; y < area.y + area.height; y += rows) {
        aim_at_centres(batch, (Rectangle){x, y, area.width, MIN(area.y + area.height - y, rows)}, spacing);
        if (!passes[picture->pass](picture, batch, err))
            return false;
    }
    return true;
}
