#include "geometry/field/heightmap.h"

#include "base/compute.h"
#include "base/memory.h"

// The most that Catmull-Rom's negative weights add up to, over two axes.
#define OVERSHOOT 0.28125f

typedef struct HeightmapBuild {
    const Raster *image;
    double black, white;
    Heightmap *map;

    // For dequantising.
    float *from, *to;
    int stride;
} HeightmapBuild;

static uint16_t *row_of(const Heightmap *map, size_t y)
{
    return map->pixels + 1 + y * (size_t)map->width;
}

// Colours count as the mean of red, green and blue, and what is not a number as black.
static bool convert_row(void *context, Step step)
{
    const HeightmapBuild *build = context;
    const Raster *image = build->image;
    size_t width = (size_t)image->width, channels = (size_t)image->channels;
    uint16_t *out = row_of(build->map, step.index);
    if (image->type == SCALAR_UINT16 && channels == 1 && build->black == 0 && build->white == HEIGHTMAP_WHITE)
        return memcpy(out, (const uint16_t *)image->pixels + step.index * width, width * sizeof *out);
    double black = build->black, scale = build->white > black ? HEIGHTMAP_WHITE / (build->white - black) : 0;
    WITH_SCALAR(image->type, {
        const Stored *pixel = (const Stored *)image->pixels + step.index * width * channels;
        for (size_t x = 0; x < width; x++, pixel += channels) {
            double grey =
                channels < 3 ? (double)pixel[0] : ((double)pixel[0] + (double)pixel[1] + (double)pixel[2]) / 3;
            double level = (grey - black) * scale + 0.5;
            out[x] = level > 0 ? (uint16_t)MIN(level, HEIGHTMAP_WHITE) : 0;
        }
    });
    return true;
}

// A low-pass filter that leaves cubics as they are, held within what would round to the pixels.
static void filter_run(const float *restrict from, ptrdiff_t stride, const uint16_t *restrict pixels, ptrdiff_t count,
                       float *restrict to)
{
    const float half_level = HEIGHTMAP_WHITE / 255.0f / 2;
    for (ptrdiff_t i = 0; i < count; i++) {
        float near = from[i - stride] + from[i + stride], far = from[i - 2 * stride] + from[i + 2 * stride];
        float smooth = (10 * from[i] + 4 * near - far) * (1.0f / 16), pixel = pixels[i];
        to[i] = CLAMP(smooth, pixel - half_level, pixel + half_level);
    }
}

// Down the columns into `to`. Near the border the taps close up.
static bool filter_columns(void *context, Step step)
{
    const HeightmapBuild *build = context;
    ptrdiff_t width = build->map->width, y = (ptrdiff_t)step.index;
    ptrdiff_t stride = MIN(build->stride, MIN(y, build->map->height - 1 - y) / 2);
    filter_run(build->from + y * width, stride * width, row_of(build->map, step.index), width, build->to + y * width);
    return true;
}

// Along the rows, and back into `from`.
static bool filter_row(void *context, Step step)
{
    const HeightmapBuild *build = context;
    ptrdiff_t width = build->map->width, start = (ptrdiff_t)step.index * width;
    const uint16_t *pixels = row_of(build->map, step.index);
    for (ptrdiff_t x = 0, count; x < width; x += count) {
        ptrdiff_t stride = MIN(build->stride, MIN(x, width - 1 - x) / 2);
        count = stride == build->stride ? width - 2 * stride - x : 1;
        filter_run(build->to + start + x, stride, pixels + x, count, build->from + start + x);
    }
    return true;
}

// Finds a smooth surface that rounds to the 8-bit pixels, so that their steps do not show as terraces. The filter's
// taps spread out and close up again, like a V-cycle of multigrid, which reaches steps some 50 pixels wide.
static bool dequantise(HeightmapBuild *build, Error *err)
{
    static const int strides[] = {1, 2, 4, 8, 16, 8, 4, 2, 1};
    size_t rows = (size_t)build->map->height, count = rows * (size_t)build->map->width;
    uint16_t *pixels = row_of(build->map, 0);
    float *heights = build->from = mem_alloc(count, 2 * sizeof(float), err);
    if (!heights)
        return false;
    build->to = heights + count;
    for (size_t i = 0; i < count; i++)
        heights[i] = pixels[i];
    bool ok = true;
    for (size_t pass = 0; ok && pass < COUNT_OF(strides); pass++) {
        build->stride = strides[pass];
        ok = parallel_for(rows, filter_columns, build, err) && parallel_for(rows, filter_row, build, err);
    }
    for (size_t i = 0; ok && i < count; i++)
        pixels[i] = (uint16_t)CLAMP(heights[i] + 0.5f, 0, HEIGHTMAP_WHITE);
    mem_free(heights);
    return ok;
}

// The pixels that the surface depends on over one block.
static Run pixels_around(int block, int count)
{
    return (Run){MAX(block * HEIGHTMAP_BLOCK - 1, 0), MIN((block + 1) * HEIGHTMAP_BLOCK + 2, count)};
}

static bool bound_blocks(void *context, Step step)
{
    const Heightmap *map = context;
    size_t width = (size_t)map->width;
    uint16_t *restrict lows = mem_alloc(width, 2 * sizeof *lows, step.err);
    if (!lows)
        return false;
    uint16_t *restrict highs = lows + width;
    memset(lows, 0xFF, width * sizeof *lows);
    memset(highs, 0, width * sizeof *highs);
    Run rows = pixels_around((int)step.index, map->height);
    for (int y = rows.first; y < rows.end; y++) {
        const uint16_t *row = row_of(map, (size_t)y);
        for (size_t x = 0; x < width; x++) {
            lows[x] = MIN(lows[x], row[x]);
            highs[x] = MAX(highs[x], row[x]);
        }
    }
    Interval *ranges = map->pyramid.ranges + step.index * (size_t)map->pyramid.blocks[0];
    for (int block = 0; block < map->pyramid.blocks[0]; block++) {
        Run columns = pixels_around(block, map->width);
        int low = HEIGHTMAP_WHITE, high = 0;
        for (int x = columns.first; x < columns.end; x++) {
            low = MIN(low, lows[x]);
            high = MAX(high, highs[x]);
        }
        float beyond = OVERSHOOT * (float)(high - low);
        ranges[block] = (Interval){MAX((float)low - beyond, 0), MIN((float)high + beyond, HEIGHTMAP_WHITE)};
    }
    mem_free(lows);
    return true;
}

Heightmap *heightmap_create(const Raster *image, double black, double white, Error *err)
{
    assert(image->width >= 2 && image->height >= 2);
    Heightmap *map = mem_alloc(1, sizeof *map, err);
    if (!map)
        return NULL;
    size_t count = (size_t)image->width * (size_t)image->height;
    *map = (Heightmap){image->width, image->height, .pixels = mem_alloc(count + 3, sizeof(uint16_t), err)};
    HeightmapBuild build = {image, black, white, .map = map};
    int blocks[] = {howmany(map->width - 1, HEIGHTMAP_BLOCK), 1, howmany(map->height - 1, HEIGHTMAP_BLOCK)};
    if (!map->pixels || !parallel_for((size_t)map->height, convert_row, &build, err) ||
        (image->type == SCALAR_UINT8 && !dequantise(&build, err)) || !pyramid_create(blocks, &map->pyramid, err) ||
        !parallel_for((size_t)blocks[2], bound_blocks, map, err)) {
        heightmap_destroy(map);
        return NULL;
    }
    map->pixels[0] = map->pixels[count + 1] = map->pixels[count + 2] = 0;
    pyramid_finish(&map->pyramid);
    return map;
}

void heightmap_destroy(void *heightmap)
{
    Heightmap *map = heightmap;
    mem_free(map->pixels);
    mem_free(map->pyramid.ranges);
    mem_free(map);
}

size_t heightmap_bytes(const Heightmap *map)
{
    return sizeof *map + mem_size(map->pixels) + mem_size(map->pyramid.ranges);
}

size_t heightmap_peak_bytes(int width, int height, bool has_8_bits)
{
    size_t count = (size_t)(width + HEIGHTMAP_BLOCK) * (size_t)(height + HEIGHTMAP_BLOCK);
    return count * (sizeof(uint16_t) + (has_8_bits ? 2 * sizeof(float) : 0)) +
           count / (HEIGHTMAP_BLOCK * HEIGHTMAP_BLOCK) * 2 * sizeof(Interval);
}
