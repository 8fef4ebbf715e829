#include "render/fxaa.h"

#include <stdlib.h>

#include "base/compute.h"

enum { BAND = 16, RUN = 512 }; // Rows in a step; pixels marked at once.

typedef struct Fxaa {
    const Color *pixels;
    uint8_t *luma;
    Color *out;
    int width, height;
} Fxaa;

// The border between a pixel and the neighbour that is `across` from it.
typedef struct LumaEdge {
    const uint8_t *at;
    ptrdiff_t along, across;
    int sum, contrast; // Of the two pixels' luma.
} LumaEdge;

// How sharply luma bends in the direction `across`, over three rows.
static int second_difference(const uint8_t *at, ptrdiff_t across, ptrdiff_t along)
{
    int total = 0;
    for (int row = -1; row <= 1; row++) {
        const uint8_t *centre = at + row * along;
        total += abs(centre[-across] + centre[across] - 2 * *centre) * (row ? 1 : 2);
    }
    return total;
}

static LumaEdge edge_at(const uint8_t *at, ptrdiff_t stride)
{
    bool horizontal = second_difference(at, stride, 1) >= second_difference(at, 1, stride);
    ptrdiff_t across = horizontal ? stride : 1;
    if (abs(at[-across] - *at) > abs(at[across] - *at))
        across = -across;
    return (LumaEdge){at, horizontal ? 1 : stride, across, *at + at[across], abs(at[across] - *at)};
}

// The distance to the end of the stair step, and how the two rows' luma has changed there.
static int step_end(const LumaEdge *edge, ptrdiff_t direction, int room, int *change)
{
    int distance = 0;
    do {
        const uint8_t *at = edge->at + ++distance * direction;
        *change = *at + at[edge->across] - edge->sum;
    } while (2 * abs(*change) < edge->contrast && distance < room);
    return distance;
}

// Out of 256: the neighbour's share of this pixel, if the true edge runs through the middle of each riser.
static int step_share(const LumaEdge *edge, int room_before, int room_after)
{
    int change_before, change_after;
    int before = step_end(edge, -edge->along, MIN(room_before, FXAA_REACH), &change_before);
    int after = step_end(edge, edge->along, MIN(room_after, FXAA_REACH), &change_after);
    int change = before < after ? change_before : change_after;
    bool neighbour_takes_over = (change > 0) == (edge->at[edge->across] > *edge->at);
    if (!neighbour_takes_over || 2 * abs(change) < edge->contrast)
        return 0;
    return 128 - (256 * MIN(before, after) - 128) / (before + after - 1);
}

// Out of 256: more for a pixel that is unlike all its neighbours, as on a diagonal or a speck.
static int subpixel_share(const LumaEdge *edge)
{
    const uint8_t *at = edge->at;
    int excess = abs(at[-edge->along] + at[edge->along] + at[-edge->across] + at[edge->across] - 4 * *at);
    return CLAMP(36 * excess / MAX(edge->contrast, 1) - 36, 0, 96);
}

static Color blend(Color own, Color other, int share)
{
    return (Color){own.red + (((other.red - own.red) * share + 128) >> 8),
                   own.green + (((other.green - own.green) * share + 128) >> 8),
                   own.blue + (((other.blue - own.blue) * share + 128) >> 8),
                   own.alpha + (((other.alpha - own.alpha) * share + 128) >> 8)};
}

static void smooth_pixel(const Fxaa *fxaa, int x, int y)
{
    size_t index = (size_t)y * fxaa->width + x;
    LumaEdge edge = edge_at(fxaa->luma + index, fxaa->width);
    int step = edge.along == 1 ? step_share(&edge, x, fxaa->width - 1 - x) : step_share(&edge, y, fxaa->height - 1 - y);
    int subpixel = subpixel_share(&edge);
    fxaa->out[index] = blend(fxaa->pixels[index], fxaa->pixels[index + edge.across], MAX(step, subpixel));
}

static void smooth_row(const Fxaa *fxaa, int y)
{
    int width = fxaa->width;
    for (int first = 1; first < width - 1; first += RUN) {
        uint8_t marks[RUN];
        size_t count = MIN(RUN, width - 1 - first);
        SIMD(fxaa_mark_edges)(fxaa->luma + (size_t)y * width + first, count, width, marks);
        const uint8_t *end = marks + count;
        for (const uint8_t *mark = memchr(marks, 1, count); mark; mark = memchr(mark + 1, 1, end - mark - 1))
            smooth_pixel(fxaa, first + (int)(mark - marks), y);
    }
}

static bool luma_band(void *context, Step step)
{
    const Fxaa *fxaa = context;
    size_t top = step.index * BAND, first = top * fxaa->width;
    size_t count = MIN(BAND, fxaa->height - top) * fxaa->width;
    SIMD(fxaa_luma)(fxaa->pixels + first, count, fxaa->luma + first);
    memcpy(fxaa->out + first, fxaa->pixels + first, count * sizeof(Color));
    return true;
}

static bool smooth_band(void *context, Step step)
{
    const Fxaa *fxaa = context;
    int top = (int)step.index * BAND;
    for (int y = MAX(top, 1); y < MIN(top + BAND, fxaa->height - 1); y++)
        smooth_row(fxaa, y);
    return true;
}

bool fxaa_apply(const Color *pixels, int width, int height, Color *out, Error *err)
{
    Fxaa fxaa = {pixels, mem_alloc(height, width, err), out, width, height};
    size_t bands = howmany(height, BAND);
    bool done = fxaa.luma && parallel_for(bands, luma_band, &fxaa, err) && parallel_for(bands, smooth_band, &fxaa, err);
    mem_free(fxaa.luma);
    return done;
}
