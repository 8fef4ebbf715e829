// A picture of metaballs: a ray through each pixel's centre, and then adaptive supersampling, with more rays only for
// the pixels that stand out from their neighbours.
//
// On the processor, rays from one eye are quickest through the bins of the picture, and all others need the grid.
#include "render/balls/ray_caster.h"

#include "base/compute.h"
#include "render/balls/backdrop.h"
#include "render/balls/coincident.h"
#include "render/balls/gpu_picture.h"
#include "render/balls/grid_picture.h"
#include "render/balls/tracer.h"
#include "render/gl_thread.h"

enum { BAND_ROWS = 16 };

static bool clear_band(void *context, Step step)
{
    const RayCast *cast = context;
    const Image *image = cast->image;
    Rectangle band = {0, (int)step.index * BAND_ROWS, image->width, 0};
    band.height = MIN(image->height - band.y, BAND_ROWS);
    size_t width = (size_t)band.width, first = (size_t)band.y * width;
    if (image->pixels)
        WIDEST(backdrop_paint)(&cast->scene, band, image->pixels + first, width);
    if (image->depth)
        memset(image->depth + first, 0, sizeof(float) * width * (size_t)band.height);
    return true;
}

// Each plane has one word more, for gpu_picture_draw().
static bool start_image(const View *view, Image *image, Error *err)
{
    size_t count = (size_t)view->width * (size_t)view->height + 1;
    image->width = view->width;
    image->height = view->height;
    image->transparent = view->look.background.given && view->look.background.color.alpha < UINT8_MAX;
    image->pixels = view->wants_pixels ? mem_alloc(count, sizeof(Color), err) : NULL;
    image->depth = view->wants_depth ? mem_alloc(count, sizeof(float), err) : NULL;
    return (!view->wants_pixels || image->pixels) && (!view->wants_depth || image->depth);
}

enum { GROUP = 4 };

typedef uint8_t PixelGroup __attribute__((vector_size(GROUP * sizeof(Color))));
typedef int32_t PixelMasks __attribute__((vector_size(GROUP * sizeof(int32_t))));

static inline PixelGroup load_group(const Color *from)
{
    PixelGroup pixels;
    memcpy(&pixels, from, sizeof pixels);
    return pixels;
}

static inline PixelGroup stands_out(PixelGroup before, PixelGroup self, PixelGroup after)
{
    PixelGroup mean = (before & after) + ((before ^ after) >> 1), above = (PixelGroup)(self > mean);
    return (PixelGroup)((((self - mean) & above) | ((mean - self) & ~above)) > EDGE_CONTRAST);
}

// The pixels around the square must be readable.
static uint64_t edges_at(const Color *corner, ptrdiff_t stride)
{
    uint64_t edges = 0;
    for (int row = 0; row < TILE_SIDE; row++) {
        PixelMasks bits = {0};
        for (int column = 0; column < TILE_SIDE; column += GROUP) {
            const Color *at = corner + row * stride + column;
            PixelGroup marks = stands_out(load_group(at - 1), load_group(at), load_group(at + 1)) |
                               stands_out(load_group(at - stride), load_group(at), load_group(at + stride));
            bits |= ((PixelMasks)marks != 0) & (PixelMasks){1, 2, 4, 8} << column;
        }
        edges |= (uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]) << TILE_SIDE * row;
    }
    return edges;
}

// One bit for each pixel of the tile at (x, y), row by row, whose colour or alpha is far from the mean of its
// neighbours on either side, or above and below. Outlines and small highlights are; smooth shading is not.
static uint64_t edges_in_tile(const Image *image, int x, int y)
{
    ptrdiff_t width = image->width;
    if (x > 0 && y > 0 && x + TILE_SIDE < image->width && y + TILE_SIDE < image->height)
        return edges_at(image->pixels + y * width + x, width);
    Color padded[(TILE_SIDE + 2) * (TILE_SIDE + 2)], *to = padded;
    for (int row = y - 1; row <= y + TILE_SIDE; row++) {
        for (int column = x - 1; column <= x + TILE_SIDE; column++)
            *to++ = image->pixels[CLAMP(row, 0, image->height - 1) * width + CLAMP(column, 0, image->width - 1)];
    }
    return edges_at(padded + TILE_SIDE + 3, TILE_SIDE + 2);
}

static size_t bin_count(const View *view)
{
    return (size_t)howmany(view->width, BIN_SIDE) * (size_t)howmany(view->height, BIN_SIDE);
}

static bool find_bin_edges(void *context, Step step)
{
    const RayCast *cast = context;
    int bin = (int)step.index, columns = howmany(cast->view->width, BIN_SIDE);
    // Where the bins draw the picture, an empty one has only the backdrop.
    if (cast->bins.count && !bins_entry_count(&cast->bins, bin))
        return true;
    for (int tile = 0; tile < BIN_TILE_COUNT; tile++) {
        int x = bin % columns * BIN_SIDE + tile % BIN_TILES * TILE_SIDE;
        int y = bin / columns * BIN_SIDE + tile / BIN_TILES * TILE_SIDE;
        cast->edges[step.index * BIN_TILE_COUNT + (size_t)tile] = edges_in_tile(cast->image, x, y);
    }
    return true;
}

static bool find_edges(RayCast *cast, Error *err)
{
    cast->edges = mem_alloc(bin_count(cast->view) * BIN_TILE_COUNT, sizeof *cast->edges, err);
    return cast->edges && parallel_for(bin_count(cast->view), find_bin_edges, cast, err);
}

// Fills in whichever planes the cast's image has.
static bool sweep_bins(RayCast *cast, Error *err)
{
    const Look *look = &cast->view->look;
    const Vec3 *axes = cast->projection.axes, up = look->floor_normal;
    double rate = cast->scene.has_floor ? 1 / (look->floor_level - vec3_dot(cast->view->camera.eye, up)) : 0;
    cast->to_floor = (Triple){(float)(vec3_dot(up, axes[0]) * rate), (float)(vec3_dot(up, axes[1]) * rate),
                              (float)(vec3_dot(up, axes[2]) * rate), 0};
    cast->side = cast->bins.field_at_eye > cast->scene.threshold ? -1 : 1;
    cast->threshold = cast->side * cast->scene.threshold;
    cast->cubic = cast->scene.cubic;
    cast->weighted = cast->scene.weighted || cast->side < 0;
    cast->colored = cast->scene.colored && cast->image->pixels;
    if (!parallel_for((size_t)howmany(cast->view->height, BAND_ROWS), clear_band, cast, err) ||
        !trace_natively(cast, err))
        return false;
    return !cast->image->pixels || cast->view->samples == 1 || (find_edges(cast, err) && trace_natively(cast, err));
}

typedef struct GridCast {
    GridPicture picture;
    size_t bins;
    void **scratches; // For each worker.
} GridCast;

static bool pass_over_bin(void *context, Step step)
{
    const GridCast *cast = context;
    return WIDEST(grid_picture_bin)(&cast->picture, (int)step.index, &cast->scratches[step.worker], step.err);
}

static bool run_pass(GridCast *cast, int pass, Error *err)
{
    cast->picture.pass = pass;
    return parallel_for(cast->bins, pass_over_bin, cast, err);
}

static bool light_through_grid(RayCast *cast, GridCast *grid, Error *err)
{
    GridPicture *picture = &grid->picture;
    if (cast->scene.occlusion) {
        picture->occlusion = mem_alloc(ray_scene_texels(&cast->scene) + WIDEST_LANES, sizeof(uint32_t), err);
        picture->blurred = mem_alloc(ray_scene_texels(&cast->scene) + WIDEST_LANES, sizeof(uint32_t), err);
        if (!picture->occlusion || !picture->blurred || !run_pass(grid, DRAW_OCCLUSION, err) ||
            !run_pass(grid, DRAW_BLUR, err))
            return false;
    }
    if (!run_pass(grid, DRAW_CENTRES, err) || (cast->view->samples > 1 && !find_edges(cast, err)))
        return false;
    picture->edges = cast->edges;
    return !cast->edges || run_pass(grid, DRAW_EDGES, err);
}

// With `has_bins`, those give the depths.
static bool trace_grid(RayCast *cast, const GridShape *shape, bool has_bins, Error *err)
{
    Image *image = cast->image, depths = {image->width, image->height, .depth = mem_retain(image->depth)};
    if (!depths.depth)
        depths.depth = mem_alloc((size_t)image->width * (size_t)image->height, sizeof(float), err);
    cast->image = &depths;
    bool done = depths.depth && (!has_bins || sweep_bins(cast, err));
    cast->image = image;
    bins_free(&cast->bins);

    BallGrid balls = {0};
    GridCast grid = {{&balls, depths.depth, .pixels = image->pixels}, .bins = bin_count(cast->view)};
    grid.scratches = done ? mem_alloc_zeroed((size_t)compute_workers(), sizeof(void *), err) : NULL;
    done = grid.scratches && ball_grid_build(cast->balls, shape, &cast->scene, &balls, err) &&
           (has_bins || run_pass(&grid, DRAW_DEPTH, err)) && (!image->pixels || light_through_grid(cast, &grid, err));
    for (size_t i = 0; i < mem_size(grid.scratches) / sizeof(void *); i++)
        mem_free(grid.scratches[i]);
    mem_free(grid.scratches);
    mem_free(grid.picture.occlusion);
    mem_free(grid.picture.blurred);
    ball_grid_free(&balls);
    image_free(&depths);
    return done;
}

static bool needs_grid(const View *view)
{
    const Look *look = &view->look;
    bool translucent = look->color.given && look->color.color.alpha < UINT8_MAX;
    return view->camera.projection == PROJECTION_ORTHOGRAPHIC ||
           (view->wants_pixels &&
            (look->lighting != LIGHTING_PLAIN || look->material != SURFACE_PLASTIC || translucent));
}

static bool draw_natively(const Balls *balls, const View *view, RayEngine engine, Image *image, Error *err)
{
    RayCast cast = {balls, view, projection_of(view, balls->particles.origin), .image = image};
    bool has_bins = engine == RAYS_NATIVE && view->camera.projection == PROJECTION_PERSPECTIVE;
    bool done = !has_bins || bins_fill(balls, &cast.projection, &cast.bins, err);
    bool has_grid = !has_bins || needs_grid(view);
    // Without a grid, the shape only gives the scene its unit.
    GridShape shape = {cast.projection.eye, MAX(vec3_length(vec3_sub(view->camera.target, view->camera.eye)), 1e-30),
                       .reach = 1};
    done = done && (!has_grid || grid_shape_choose(balls, &shape, err));
    if (done) {
        cast.scene = ray_scene_of(balls, view, &shape);
        done = has_grid ? trace_grid(&cast, &shape, has_bins, err) : sweep_bins(&cast, err);
    }
    bins_free(&cast.bins);
    mem_free(cast.edges);
    return done;
}

RayEngine ray_engine_choose(void)
{
    return renderer_casts_on_egl() ? RAYS_COMPUTE : RAYS_NATIVE;
}

bool ray_cast(const Balls *balls, const View *view, RayEngine *engine, Image *out, Error *err)
{
    *out = (Image){0};
    MergedBalls merged;
    bool done = coincident_merge(balls, &merged, err) && start_image(view, out, err), drawn = false;
    if (done && *engine == RAYS_COMPUTE) {
        done = gpu_picture_draw(&merged.balls, view, out, &drawn, err);
        *engine = drawn ? RAYS_COMPUTE : RAYS_NATIVE;
    }
    done = done && (drawn || draw_natively(&merged.balls, view, *engine, out, err));
    merged_balls_free(&merged);
    if (!done)
        image_free(out);
    return done;
}

size_t ray_cast_estimate_bytes(size_t ball_count, const View *view)
{
    size_t pixels = (size_t)view->width * (size_t)view->height;
    size_t planes = view->wants_pixels * sizeof(Color) + view->wants_depth * sizeof(float);
    // Balls that fill a picture lie some tens deep, and a small one is in about two bins.
    size_t entries = 2 * ball_count + 64 * pixels / (BIN_SIDE * BIN_SIDE);
    // Besides the grid, there are the depths and two quarter planes of occlusion.
    size_t grid =
        needs_grid(view) ? ball_grid_estimate_bytes(ball_count) + 6 * pixels + MIB * (size_t)compute_threads() : 0;
    return pixels * planes + pixels / 8 + MAX(2 * entries * sizeof(BinEntry), grid) + 4 * MIB;
}
