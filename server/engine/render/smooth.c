#include "render/smooth.h"

#include <stdlib.h>

#include "base/compute.h"

enum { BAND = 16, RUN = 512 }; // Rows in a step; pixels marked at once.

typedef struct Smoothing {
    const Color *pixels;
    uint8_t *brightness;
    Color *out;
    int width, height;
} Smoothing;

// The border between a pixel and the neighbour that is `across` from it.
typedef struct Edge {
    const uint8_t *at;
    ptrdiff_t along, across;
    int sum, contrast; // Of the two pixels' brightness.
} Edge;

// How sharply brightness bends in the direction `across`, over three rows.
static int bend(const uint8_t *at, ptrdiff_t across, ptrdiff_t along)
{
    int total = 0;
    for (int row = -1; row <= 1; row++) {
        const uint8_t *centre = at + row * along;
        total += abs(centre[-across] + centre[across] - 2 * *centre) * (row ? 1 : 2);
    }
    return total;
}

static Edge edge_at(const uint8_t *at, ptrdiff_t stride)
{
    bool level = bend(at, stride, 1) >= bend(at, 1, stride);
    ptrdiff_t across = level ? stride : 1;
    if (abs(at[-across] - *at) > abs(at[across] - *at))
        across = -across;
    return (Edge){at, level ? 1 : stride, across, *at + at[across], abs(at[across] - *at)};
}

// The distance to the end of the stair step, and how the two rows' brightness has changed there.
static int step_end(const Edge *edge, ptrdiff_t direction, int room, int *change)
{
    int distance = 0;
    do {
        const uint8_t *at = edge->at + ++distance * direction;
        *change = *at + at[edge->across] - edge->sum;
    } while (2 * abs(*change) < edge->contrast && distance < room);
    return distance;
}

// Out of 256: the neighbour's share of this pixel, if the true edge runs through the middle of each riser.
static int step_share(const Edge *edge, int room_before, int room_after)
{
    int change_before, change_after;
    int before = step_end(edge, -edge->along, MIN(room_before, SMOOTH_REACH), &change_before);
    int after = step_end(edge, edge->along, MIN(room_after, SMOOTH_REACH), &change_after);
    int change = before < after ? change_before : change_after;
    bool neighbour_takes_over = (change > 0) == (edge->at[edge->across] > *edge->at);
    if (!neighbour_takes_over || 2 * abs(change) < edge->contrast)
        return 0;
    return 128 - (256 * MIN(before, after) - 128) / (before + after - 1);
}

// Out of 256: more for a pixel that is unlike all its neighbours, as on a diagonal or a speck.
static int speck_share(const Edge *edge)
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

static void smooth_pixel(const Smoothing *smoothing, int x, int y)
{
    size_t index = (size_t)y * smoothing->width + x;
    Edge edge = edge_at(smoothing->brightness + index, smoothing->width);
    int step = edge.along == 1 ? step_share(&edge, x, smoothing->width - 1 - x)
                               : step_share(&edge, y, smoothing->height - 1 - y);
    int speck = speck_share(&edge);
    smoothing->out[index] = blend(smoothing->pixels[index], smoothing->pixels[index + edge.across], MAX(step, speck));
}

static void smooth_row(const Smoothing *smoothing, int y)
{
    int width = smoothing->width;
    for (int first = 1; first < width - 1; first += RUN) {
        uint8_t marks[RUN];
        size_t count = MIN(RUN, width - 1 - first);
        SIMD(smooth_mark)(smoothing->brightness + (size_t)y * width + first, count, width, marks);
        for (const uint8_t *mark = marks; (mark = memchr(mark, 1, marks + count - mark)); mark++)
            smooth_pixel(smoothing, first + (int)(mark - marks), y);
    }
}

static bool measure_band(void *context, Step step)
{
    const Smoothing *smoothing = context;
    size_t top = step.index * BAND, first = top * smoothing->width;
    size_t count = MIN(BAND, smoothing->height - top) * smoothing->width;
    SIMD(smooth_measure)(smoothing->pixels + first, count, smoothing->brightness + first);
    memcpy(smoothing->out + first, smoothing->pixels + first, count * sizeof(Color));
    return true;
}

static bool smooth_band(void *context, Step step)
{
    const Smoothing *smoothing = context;
    int top = (int)step.index * BAND;
    for (int y = MAX(top, 1); y < MIN(top + BAND, smoothing->height - 1); y++)
        smooth_row(smoothing, y);
    return true;
}

bool smooth_edges(const Color *pixels, int width, int height, Color *out, Error *err)
{
    Smoothing smoothing = {pixels, mem_alloc(height, width, err), out, width, height};
    size_t bands = howmany(height, BAND);
    bool done = smoothing.brightness && parallel_for(bands, measure_band, &smoothing, err) &&
                parallel_for(bands, smooth_band, &smoothing, err);
    mem_free(smoothing.brightness);
    return done;
}
