#include "render/balls/sweep.h"

#include "render/balls/backdrop.h"

#define OPAQUE 0xFF000000U

// The code of each pixel's corner, in blocks of 4×4: the rays that are traced together lie together.
static RayCode pixel_in_order(unsigned index)
{
    unsigned column = (index & 3) | (index >> 2 & 4), row = (index >> 2 & 3) | (index >> 3 & 4);
    return (RayCode)((row << 8 | column) * SUBPIXELS);
}

static unsigned ray_column(RayCode ray)
{
    return (ray & 0xFFU) / SUBPIXELS;
}

static unsigned ray_row(RayCode ray)
{
    return (ray >> 8U) / SUBPIXELS;
}

static const uint64_t *edges_of(const BinSweep *sweep)
{
    return sweep->cast->edges ? sweep->cast->edges + (size_t)sweep->bin * BIN_TILE_COUNT : NULL;
}

// One bit for each pixel of the tile that lies in the picture.
static uint64_t pixels_inside(const BinSweep *sweep, int tile)
{
    const Projection *projection = &sweep->cast->projection;
    int columns = MIN(projection->width - sweep_tile_x(sweep, tile), TILE_SIDE);
    int rows = MIN(projection->height - sweep_tile_y(sweep, tile), TILE_SIDE);
    if (columns <= 0 || rows <= 0)
        return 0;
    return ((1U << columns) - 1) * 0x0101010101010101U >> (TILE_SIDE - rows) * TILE_SIDE;
}

static RayCode *aim_rays(uint64_t pixels, const RayCode *offsets, int samples, RayCode *out)
{
    if (pixels == UINT64_MAX && samples == 1) {
        for (unsigned i = 0; i < TILE_PIXELS; i++)
            out[i] = pixel_in_order(i) + offsets[0];
        return out + TILE_PIXELS;
    }
    EACH_BIT (pixel, pixels) {
        for (int i = 0; i < samples; i++)
            *out++ = (RayCode)((pixel / TILE_SIDE << 8 | pixel % TILE_SIDE) * SUBPIXELS + offsets[i]);
    }
    return out;
}

static bool open_tiles(BinSweep *sweep, Error *err)
{
    const uint64_t *edges = edges_of(sweep);
    int samples = edges ? sweep->cast->view->samples : 1;
    assert(samples >= 1 && samples <= MOST_SAMPLES);
    RayCode offsets[MOST_SAMPLES];
    for (int i = 0, x, y; i < samples; i++) {
        sample_offset(i, samples, &x, &y);
        offsets[i] = (RayCode)(y << 8 | x);
    }
    uint32_t total = 0;
    for (int tile = 0; tile < BIN_TILE_COUNT; tile++) {
        uint64_t pixels = pixels_inside(sweep, tile) & (edges ? edges[tile] : UINT64_MAX);
        if (!pixels)
            continue;
        if (!mem_reserve(&sweep->rays, total + (size_t)(TILE_PIXELS * samples + WIDEST_LANES), err))
            return false;
        RayCode *first = sweep->rays + total, *end = aim_rays(pixels, offsets, samples, first);
        memset(end, 0, WIDEST_LANES * sizeof *end);
        sweep->open |= (uint64_t)1 << tile;
        sweep->first_ray[tile] = total;
        total += sweep->ray_count[tile] = (uint32_t)(end - first);
    }
    return true;
}

bool sweep_begin(BinSweep *sweep, const RayCast *cast, int bin, Error *err)
{
    sweep->cast = cast;
    sweep->bin = bin;
    sweep->x = bin % cast->bins.columns * BIN_SIDE;
    sweep->y = bin / cast->bins.columns * BIN_SIDE;
    sweep->open = sweep->active = sweep->next = sweep->live_count = sweep->sorted.count = 0;
    sweep->limit = 0;
    if (!bins_entry_count(&cast->bins, bin))
        return true;
    if (!open_tiles(sweep, err) || (sweep->open && !bins_sort(&cast->bins, bin, &sweep->sorted, err)))
        return false;
    SIMD(sweep_aim_tiles)(sweep);
    memset(sweep->clear_until, 0, sizeof sweep->clear_until);
    memset(sweep->field_bounds, 0, sizeof sweep->field_bounds);
    if (!cast->edges || !sweep->open)
        return true;
    if (!mem_reserve(&sweep->sums, BIN_SIDE * BIN_SIDE, err))
        return false;
    memset(sweep->sums, 0, BIN_SIDE * BIN_SIDE * sizeof *sweep->sums);
    return true;
}

// The samples that hit nothing show the background, which may be translucent.
static Color resolve(ColorSum sum, int samples, Color background)
{
    unsigned behind = (unsigned)(samples - sum.hits) * background.alpha, cover = UINT8_MAX * sum.hits + behind;
    if (!sum.hits)
        return background;
    float share = 1 / (float)cover;
    return (Color){
        (uint8_t)((float)(UINT8_MAX * sum.red + behind * background.red) * share + 0.5F),
        (uint8_t)((float)(UINT8_MAX * sum.green + behind * background.green) * share + 0.5F),
        (uint8_t)((float)(UINT8_MAX * sum.blue + behind * background.blue) * share + 0.5F),
        (uint8_t)((float)cover / (float)samples + 0.5F),
    };
}

static void resolve_edges(const BinSweep *sweep)
{
    const View *view = sweep->cast->view;
    for (int tile = 0; tile < BIN_TILE_COUNT; tile++) {
        uint64_t pixels = edges_of(sweep)[tile] & pixels_inside(sweep, tile);
        if (!pixels)
            continue;
        int x = sweep_tile_x(sweep, tile), y = sweep_tile_y(sweep, tile);
        Color background[TILE_PIXELS], *corner = sweep->cast->image->pixels + (size_t)y * (size_t)view->width + x;
        WIDEST(backdrop_paint)(&sweep->cast->scene, (Rectangle){x, y, TILE_SIDE, TILE_SIDE}, background, TILE_SIDE);
        EACH_BIT (pixel, pixels) {
            corner[pixel / TILE_SIDE * (size_t)view->width + pixel % TILE_SIDE] =
                resolve(sweep->sums[(size_t)tile * TILE_PIXELS + pixel], view->samples, background[pixel]);
        }
    }
}

bool sweep_next_round(BinSweep *sweep, RoundLimits limits, Error *err)
{
    sweep->active = 0;
    while (!sweep->active && sweep->open && sweep->limit < INFINITY) {
        sweep->start = sweep->limit;
        if (!SIMD(sweep_take_balls)(sweep, limits, err))
            return false;
    }
    if (!sweep->active && sweep->cast->edges && sweep->sorted.count)
        resolve_edges(sweep);
    return true;
}

void sweep_list(const BinSweep *sweep, int tile, ViewBall *out)
{
    for (size_t first = 0; first < sweep->live_count; first += 64) {
        EACH_BIT (ball, sweep->lists[first + (size_t)tile])
            *out++ = sweep->live[first + ball];
    }
}

// A tile that has all its rays yet has them in the first order, so four at a time are neighbours in a row.
static void paint_whole_tile(Color *corner, size_t width, const TileHits *samples)
{
    typedef int32_t Four __attribute__((vector_size(16)));
#pragma GCC unroll 16
    for (unsigned i = 0; i < TILE_PIXELS; i += 4) {
        Color *place = corner + ray_row(pixel_in_order(i)) * width + ray_column(pixel_in_order(i));
        F32x4 depths, colors;
        Four pixels;
        memcpy(&depths, samples->depths + i, sizeof depths);
        memcpy(&colors, samples->colors + i, sizeof colors);
        memcpy(&pixels, place, sizeof pixels);
        Four hit = depths > 0;
        pixels = (pixels & ~hit) | ((__builtin_convertvector(colors, Four) | (int32_t)OPAQUE) & hit);
        memcpy(place, &pixels, sizeof pixels);
    }
}

static void store_centre_hits(const BinSweep *sweep, int tile, const TileHits *samples)
{
    const Image *image = sweep->cast->image;
    const RayCode *rays = sweep->rays + sweep->first_ray[tile];
    size_t width = (size_t)image->width, count = sweep->ray_count[tile];
    size_t corner = (size_t)sweep_tile_y(sweep, tile) * width + (size_t)sweep_tile_x(sweep, tile);
    for (size_t i = 0; image->depth && i < count; i++)
        image->depth[corner + ray_row(rays[i]) * width + ray_column(rays[i])] = samples->depths[i];
    if (!image->pixels)
        return;
    Color *pixels = image->pixels + corner, spare;
    if (count == TILE_PIXELS)
        paint_whole_tile(pixels, width, samples);
    for (size_t i = 0; count < TILE_PIXELS && i < count; i++) {
        uint32_t bits = (uint32_t)(int32_t)samples->colors[i] | OPAQUE;
        // A miss writes to the spare place, which is cheaper than a branch that cannot be foreseen.
        Color *places[] = {&spare, pixels + ray_row(rays[i]) * width + ray_column(rays[i])};
        memcpy(places[samples->depths[i] > 0], &bits, sizeof bits);
    }
}

static void store_edge_hits(const BinSweep *sweep, int tile, const TileHits *samples)
{
    const RayCode *rays = sweep->rays + sweep->first_ray[tile];
    for (size_t i = 0; i < sweep->ray_count[tile]; i++) {
        bool hit = samples->depths[i] > 0;
        uint32_t bits = (uint32_t)(int32_t)samples->colors[i] & -(uint32_t)hit;
        ColorSum *sum = &sweep->sums[(unsigned)tile * TILE_PIXELS + ray_row(rays[i]) * TILE_SIDE + ray_column(rays[i])];
        *sum = (ColorSum){sum->red + (bits & 0xFF), sum->green + (bits >> 8 & 0xFF), sum->blue + (bits >> 16),
                          sum->hits + hit};
    }
}

void sweep_store_hits(BinSweep *sweep, int tile, const TileHits *samples)
{
    assert(sweep->active >> tile & 1);
    uint32_t count = sweep->ray_count[tile], hits = 0, kept = 0;
    for (uint32_t i = 0; i < count; i++)
        hits += samples->depths[i] > 0;
    if (!hits)
        return;
    (sweep->cast->edges ? store_edge_hits : store_centre_hits)(sweep, tile, samples);
    RayCode *rays = sweep->rays + sweep->first_ray[tile];
    for (uint32_t i = 0; kept < count - hits; i++) {
        rays[kept] = rays[i];
        kept += !(samples->depths[i] > 0);
    }
    sweep->ray_count[tile] = kept;
    sweep->open &= ~((uint64_t)!kept << tile);
}

void sweep_free(BinSweep *sweep)
{
    mem_free(sweep->rays);
    mem_free(sweep->sorted.entries);
    mem_free(sweep->live);
    mem_free(sweep->live_tiles);
    mem_free(sweep->lists);
    mem_free(sweep->sums);
    *sweep = (BinSweep){0};
}
