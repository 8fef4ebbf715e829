// A picture of metaballs: the backdrop, a ray through each pixel's centre, and then adaptive supersampling, with more
// rays only for the pixels that stand out from their neighbours.
#include "render/balls/ray_caster.h"

#include "base/compute.h"
#include "render/balls/backdrop.h"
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
        SIMD(backdrop_paint)(cast->view, band, image->pixels + first, width);
    if (image->depth)
        memset(image->depth + first, 0, sizeof(float) * width * (size_t)band.height);
    return true;
}

static bool start_image(RayCast *cast, Error *err)
{
    const View *view = cast->view;
    Image *image = cast->image;
    size_t count = (size_t)view->width * (size_t)view->height;
    *image = (Image){.width = view->width, .height = view->height};
    image->transparent = view->look.background.given && view->look.background.color.alpha < UINT8_MAX;
    image->pixels = view->wants_pixels ? mem_alloc(count, sizeof(Color), err) : NULL;
    image->depth = view->wants_depth ? mem_alloc(count, sizeof(float), err) : NULL;
    if ((view->wants_pixels && !image->pixels) || (view->wants_depth && !image->depth))
        return false;
    return parallel_for((size_t)howmany(view->height, BAND_ROWS), clear_band, cast, err);
}

// Out of 255. A step of twice this marks the pixels on both its sides.
enum { CONTRAST = 7 };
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
    return (PixelGroup)((((self - mean) & above) | ((mean - self) & ~above)) > CONTRAST);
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

static bool find_edges(void *context, Step step)
{
    const RayCast *cast = context;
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

static bool trace_picture(RayCast *cast, RayEngine engine, Error *err)
{
    const Balls *balls = cast->balls;
    const Look *look = &cast->view->look;
    cast->side = cast->bins.field_at_eye > balls->threshold ? -1 : 1;
    cast->threshold = cast->side * balls->threshold;
    cast->tint = color_as_number(look->color.given ? look->color.color : look->tint);
    cast->prefers_compute = engine == RAYS_COMPUTE;
    cast->cubic = balls->falloff == 3;
    cast->weighted = balls->strengths || cast->side < 0;
    cast->colored = balls->particles.colors && !look->color.given;

    bool (*trace)(const RayCast *cast, Error *err) = engine == RAYS_NATIVE ? trace_natively : trace_on_egl;
    if (!trace(cast, err))
        return false;
    if (!cast->view->wants_pixels || cast->view->samples == 1)
        return true;
    size_t bin_count = (size_t)cast->bins.count;
    cast->edges = mem_alloc(bin_count * BIN_TILE_COUNT, sizeof *cast->edges, err);
    return cast->edges && parallel_for(bin_count, find_edges, cast, err) && trace(cast, err);
}

RayEngine ray_engine_choose(void)
{
    return !renderer_casts_on_egl() ? RAYS_NATIVE : renderer_has_gpu() ? RAYS_COMPUTE : RAYS_FRAGMENT;
}

bool ray_cast_balls(const Balls *balls, const View *view, RayEngine engine, Image *out, Error *err)
{
    RayCast cast = {balls, view, projection_of(view, balls->particles.origin), .image = out};
    bool done = start_image(&cast, err) && bins_fill(balls, &cast.projection, &cast.bins, err) &&
                trace_picture(&cast, engine, err);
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
    return pixels * planes + pixels / 8 + 3 * entries * sizeof(BinEntry) + TRACE_ON_EGL_BYTES;
}
