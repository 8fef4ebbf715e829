#include "render/balls/ray_caster.h"

#include "base/compute.h"
#include "render/balls/backdrop.h"
#include "render/balls/edges.h"
#include "render/balls/tracer.h"
#include "render/gl_thread.h"

enum { BAND_ROWS = 16 };

static bool clear_band(void *context, Step step)
{
    const Cast *cast = context;
    const Image *image = cast->image;
    Rectangle band = {0, (int)step.index * BAND_ROWS, image->width, 0};
    band.height = MIN(image->height - band.y, BAND_ROWS);
    size_t width = (size_t)band.width, first = (size_t)band.y * width;
    if (image->pixels)
        SIMD(backdrop_paint)(cast->view, band, image->pixels + first, width);
    if (image->depth)
        memset(image->depth + first, 0, sizeof(float) * width * (size_t)band.height);
    return true;
}

static bool start_image(Cast *cast, Error *err)
{
    const View *view = cast->view;
    Image *image = cast->image;
    size_t count = (size_t)view->width * (size_t)view->height;
    *image = (Image){.width = view->width, .height = view->height};
    image->transparent = view->look.background.given && view->look.background.color.alpha < UINT8_MAX;
    return (!view->wants_pixels || (image->pixels = mem_alloc(count, sizeof(Color), err))) &&
           (!view->wants_depth || (image->depth = mem_alloc(count, sizeof(float), err))) &&
           parallel_for((size_t)howmany(view->height, BAND_ROWS), clear_band, cast, err);
}

static bool find_edges(void *context, Step step)
{
    const Cast *cast = context;
    int bin = (int)step.index;
    if (!bins_entry_count(&cast->bins, bin))
        return true;
    for (int tile = 0; tile < BIN_TILE_COUNT; tile++) {
        int x = bin % cast->bins.columns * BIN_SIDE + tile % BIN_TILES * TILE_SIDE;
        int y = bin / cast->bins.columns * BIN_SIDE + tile / BIN_TILES * TILE_SIDE;
        cast->edges[step.index * BIN_TILE_COUNT + (size_t)tile] = edges_in_tile(cast->image, x, y);
    }
    return true;
}

static bool trace_picture(Cast *cast, Error *err)
{
    const Balls *balls = cast->balls;
    const Look *look = &cast->view->look;
    cast->side = cast->bins.field_at_eye > balls->threshold ? -1 : 1;
    cast->threshold = cast->side * balls->threshold;
    cast->tint = color_as_number(look->color.given ? look->color.color : look->tint);
    cast->cubic = balls->falloff == 3;
    cast->weighted = balls->strengths || cast->side < 0;
    cast->colored = balls->particles.colors && !look->color.given;

    bool (*trace)(const Cast *cast, Error *err) = cast->engine == RAYS_NATIVE ? trace_natively : trace_on_egl;
    if (!trace(cast, err))
        return false;
    if (!cast->view->wants_pixels || cast->view->samples == 1)
        return true;
    size_t bin_count = (size_t)cast->bins.count;
    return (cast->edges = mem_alloc(bin_count * BIN_TILE_COUNT, sizeof *cast->edges, err)) &&
           parallel_for(bin_count, find_edges, cast, err) && trace(cast, err);
}

RayEngine ray_engine_choose(void)
{
    return !renderer_casts_on_egl() ? RAYS_NATIVE : renderer_has_gpu() ? RAYS_COMPUTE : RAYS_FRAGMENT;
}

bool ray_cast_balls(const Balls *balls, const View *view, RayEngine engine, Image *out, Error *err)
{
    Cast cast = {balls, view, projection_of(view, balls->particles.origin), .engine = engine, .image = out};
    bool done =
        start_image(&cast, err) && bins_fill(balls, &cast.projection, &cast.bins, err) && trace_picture(&cast, err);
    bins_free(&cast.bins);
    mem_free(cast.edges);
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
    // Through EGL, every bin is also held sorted. Which renderer will run is not known until its context is open.
    return pixels * planes + pixels / 8 + 3 * entries * sizeof(Entry) + TRACE_ON_EGL_BYTES;
}
