// The palette is chosen by splitting boxes of sampled colours where they vary most (after Heckbert, "Color Image
// Quantization for Frame Buffer Display", 1982), and then improved by k-means. Each colour is shown as a mix of two
// entries, by Bayer's matrix. Unlike error diffusion, that leaves what stands still the same in every frame.
#include "formats/write/palette.h"

#include "base/hash.h"

// A palette is replaced once its error has grown by this factor, and by this many squared levels more.
#define STALE_FACTOR 1.3
#define STALE_MARGIN 0.1

// How much the variance of a mix counts against it, beside the error of its mean; and the squared distance between its
// entries, as a few pixels of a distant colour show as specks.
#define GRAIN_WEIGHT 0.06f
#define CONTRAST_WEIGHT 0.01f

#define FAR_AWAY 1e4f
enum { K_MEANS_ROUNDS = 2, LEAST_OPAQUE = 128, DROPPED_BITS = 8 - PALETTE_CELL_BITS };

static const uint8_t bayer[8][8] = {
    {0, 32, 8, 40, 2, 34, 10, 42},    {48, 16, 56, 24, 50, 18, 58, 26}, {12, 44, 4, 36, 14, 46, 6, 38},
    {60, 28, 52, 20, 62, 30, 54, 22}, {3, 35, 11, 43, 1, 33, 9, 41},    {51, 19, 59, 27, 49, 17, 57, 25},
    {15, 47, 7, 39, 13, 45, 5, 37},   {63, 31, 55, 23, 61, 29, 53, 21},
};

ALWAYS_INLINE int channel_of(Color color, int channel)
{
    return channel == 0 ? color.red : channel == 1 ? color.green : color.blue;
}

// The dot product of a - from and b - from.
ALWAYS_INLINE int dot_from(Color from, Color a, Color b)
{
    return (a.red - from.red) * (b.red - from.red) + (a.green - from.green) * (b.green - from.green) +
           (a.blue - from.blue) * (b.blue - from.blue);
}

// Costs are never negative, so they sort as their bits do, and the lowest bits can hold the entry.
ALWAYS_INLINE F32x8 keep_cheaper(F32x8 best, F32x8 cost, int first_entry)
{
    return f32x8_min(best, (F32x8)(((I32x8)(cost + 1) & -PALETTE_SIZE) | (first_entry + LANE_INDICES)));
}

ALWAYS_INLINE int cheapest_entry(F32x8 best)
{
    int32_t least = INT32_MAX;
    EACH_LANE (lane)
        least = MIN(least, ((I32x8)best)[lane]);
    return least & (PALETTE_SIZE - 1);
}

ALWAYS_INLINE F32x8 entries_less(const Quantizer *quantizer, int first, Color color, int channel)
{
    return f32x8_load(quantizer->channels[channel] + first) - (float)channel_of(color, channel);
}

static int find_nearest(const Quantizer *quantizer, Color color)
{
    F32x8 best = f32x8_all(INFINITY);
    for (int first = 0; first < PALETTE_SIZE; first += LANES) {
        F32x8 red = entries_less(quantizer, first, color, 0), green = entries_less(quantizer, first, color, 1),
              blue = entries_less(quantizer, first, color, 2);
        best = keep_cheaper(best, red * red + green * green + blue * blue, first);
    }
    return cheapest_entry(best);
}

// A share t of an entry at d from the nearest leaves the error |e - t d|², and has the variance t (1 - t) |d|².
static int find_partner(const Quantizer *quantizer, Color color, Color nearest)
{
    float error[3], squared = (float)dot_from(nearest, color, color);
    for (int channel = 0; channel < 3; channel++)
        error[channel] = (float)(channel_of(color, channel) - channel_of(nearest, channel));
    F32x8 best = f32x8_all(INFINITY);
    for (int first = 0; first < PALETTE_SIZE; first += LANES) {
        F32x8 red = entries_less(quantizer, first, nearest, 0), green = entries_less(quantizer, first, nearest, 1),
              blue = entries_less(quantizer, first, nearest, 2);
        F32x8 length = red * red + green * green + blue * blue;
        F32x8 along = f32x8_max(red * error[0] + green * error[1] + blue * error[2], f32x8_all(0));
        F32x8 share = along / (length + 1e-3f);
        F32x8 grain = GRAIN_WEIGHT * (1 - share) * along + CONTRAST_WEIGHT * length;
        best = keep_cheaper(best, squared - share * along + grain, first);
    }
    return cheapest_entry(best);
}

ALWAYS_INLINE PalettePair pair_for(Quantizer *quantizer, Color color)
{
    int red = color.red >> DROPPED_BITS, green = color.green >> DROPPED_BITS, blue = color.blue >> DROPPED_BITS;
    PalettePair *pair = &quantizer->pairs[(red << PALETTE_CELL_BITS | green) << PALETTE_CELL_BITS | blue];
    if (!pair->nearest_plus_one) {
        int nearest = find_nearest(quantizer, color),
            partner = find_partner(quantizer, color, quantizer->palette[nearest]);
        *pair = (PalettePair){(uint8_t)(nearest + 1), (uint8_t)partner};
    }
    return *pair;
}

// One pixel from each of equal runs, at a place that does not line up with the rows. Returns how many are opaque.
static size_t take_samples(Quantizer *quantizer, const Image *image)
{
    size_t pixels = (size_t)image->width * image->height, runs = MIN(pixels, PALETTE_SAMPLES), count = 0;
    for (size_t run = 0; run < runs; run++) {
        quantizer->samples[count] = image->pixels[(run * pixels + hash_mix(0, run) % pixels) / runs];
        count += quantizer->samples[count].alpha >= LEAST_OPAQUE;
    }
    return count;
}

static double mean_error(Quantizer *quantizer, size_t count)
{
    int64_t sum = 0;
    for (const Color *sample = quantizer->samples; sample < quantizer->samples + count; sample++) {
        Color entry = quantizer->palette[pair_for(quantizer, *sample).nearest_plus_one - 1];
        sum += dot_from(entry, *sample, *sample);
    }
    return (double)sum / (double)MAX(count, 1);
}

typedef struct SampleSums {
    int64_t count, sums[3];
} SampleSums;

ALWAYS_INLINE void add_color(SampleSums *total, Color color)
{
    total->count++;
    for (int channel = 0; channel < 3; channel++)
        total->sums[channel] += channel_of(color, channel);
}

static void set_entry(Quantizer *quantizer, int entry, SampleSums total)
{
    uint8_t mean[3] = {0};
    for (int channel = 0; channel < 3; channel++) {
        if (total.count)
            mean[channel] = (uint8_t)((total.sums[channel] + total.count / 2) / total.count);
        quantizer->channels[channel][entry] = total.count ? (float)mean[channel] : FAR_AWAY;
    }
    quantizer->palette[entry] = (Color){mean[0], mean[1], mean[2], total.count ? UINT8_MAX : 0};
}

typedef struct ColorBox {
    Color *samples;
    SampleSums total;
    int widest;    // The channel that varies most,
    double spread; // and its sum of squared errors.
} ColorBox;

static ColorBox box_around(Color *samples, size_t count)
{
    ColorBox box = {.samples = samples};
    int64_t squares[3] = {0};
    for (size_t i = 0; i < count; i++) {
        add_color(&box.total, samples[i]);
        for (int channel = 0; channel < 3; channel++)
            squares[channel] += (int64_t)channel_of(samples[i], channel) * channel_of(samples[i], channel);
    }
    for (int channel = 0; count && channel < 3; channel++) {
        int64_t sum = box.total.sums[channel];
        double spread = (double)(squares[channel] * box.total.count - sum * sum) / (double)count;
        if (spread > box.spread) {
            box.spread = spread;
            box.widest = channel;
        }
    }
    return box;
}

// At the mean. The box keeps the lower part.
static ColorBox split_box(ColorBox *box)
{
    Color *samples = box->samples;
    size_t count = (size_t)box->total.count, lower = 0;
    int mean = (int)(box->total.sums[box->widest] / box->total.count);
    for (size_t i = 0; i < count; i++) {
        Color sample = samples[i];
        samples[i] = samples[lower];
        samples[lower] = sample;
        lower += channel_of(sample, box->widest) <= mean;
    }
    *box = box_around(samples, lower);
    return box_around(samples + lower, count - lower);
}

static void choose_palette(Quantizer *quantizer, size_t count)
{
    ColorBox boxes[PALETTE_SIZE] = {box_around(quantizer->samples, count)};
    boxes[0].total.count += !count; // A picture with nothing in it gets black.
    for (int used = 1; used < PALETTE_CLEAR; used++) {
        ColorBox *worst = boxes;
        for (ColorBox *box = boxes; box < boxes + used; box++)
            worst = box->spread > worst->spread ? box : worst;
        if (worst->spread > 0)
            boxes[used] = split_box(worst);
    }
    for (int entry = 0; entry < PALETTE_SIZE; entry++)
        set_entry(quantizer, entry, boxes[entry].total);
    for (int round = 0; round < K_MEANS_ROUNDS; round++) {
        SampleSums totals[PALETTE_SIZE] = {0};
        for (size_t i = 0; i < count; i++)
            add_color(&totals[find_nearest(quantizer, quantizer->samples[i])], quantizer->samples[i]);
        for (int entry = 0; entry < PALETTE_SIZE; entry++) {
            if (totals[entry].count)
                set_entry(quantizer, entry, totals[entry]);
        }
    }
    memset(quantizer->pairs, 0, sizeof quantizer->pairs);
    quantizer->error = mean_error(quantizer, count);
    quantizer->has_palette = true;
}

void SIMD(quantize)(Quantizer *quantizer, const Image *image, uint8_t *indices)
{
    size_t count = take_samples(quantizer, image);
    if (!quantizer->has_palette || mean_error(quantizer, count) > STALE_FACTOR * quantizer->error + STALE_MARGIN)
        choose_palette(quantizer, count);
    const Color *pixel = image->pixels;
    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++, pixel++) {
            PalettePair pair = pair_for(quantizer, *pixel);
            Color nearest = quantizer->palette[pair.nearest_plus_one - 1], partner = quantizer->palette[pair.partner];
            int threshold = 2 * bayer[y % 8][x % 8] + 1; // Of 128.
            bool mixes = 128 * dot_from(nearest, *pixel, partner) > threshold * dot_from(nearest, partner, partner);
            int index = mixes ? pair.partner : pair.nearest_plus_one - 1;
            *indices++ = (uint8_t)(pixel->alpha >= LEAST_OPAQUE ? index : PALETTE_CLEAR);
        }
    }
}
