#include "geometry/morph/histogram.h"

#include "base/compute.h"
#include "base/memory.h"

enum { BISECTIONS = 16 };

bool histogram_create(float range, float spacing, FieldHistogram *out, Error *err)
{
    assert(range > spacing / 2);
    *out = (FieldHistogram){range, spacing, .workers = compute_workers()};
    out->counts = mem_alloc_zeroed((size_t)out->workers, sizeof *out->counts, err);
    return out->counts != NULL;
}

static FieldCounts total_counts(const FieldHistogram *histogram)
{
    FieldCounts total = {0};
    for (int worker = 0; worker < histogram->workers; worker++) {
        total.above += histogram->counts[worker].above;
        for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
            total.bins[bin] += histogram->counts[worker].bins[bin];
    }
    return total;
}

static double volume_above(const FieldHistogram *histogram, const FieldCounts *total, double level)
{
    float range = histogram->range, spacing = histogram->spacing;
    double samples = (double)total->above, width = 2.0 * range / HISTOGRAM_BINS / spacing;
    double first = 0.5 + 0.5 * width - (range + level) / spacing;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        samples += total->bins[bin] * CLAMP(first + bin * width, 0, 1);
    return samples * spacing * spacing * spacing;
}

double histogram_volume_above(const FieldHistogram *histogram, double level)
{
    FieldCounts total = total_counts(histogram);
    return volume_above(histogram, &total, level);
}

double histogram_level_for(const FieldHistogram *histogram, double volume)
{
    FieldCounts total = total_counts(histogram);
    double level = 0, step = (histogram->range - histogram->spacing / 2) / 2;
    for (int i = 0; i < BISECTIONS; i++, step /= 2)
        level += volume_above(histogram, &total, level) > volume ? step : -step;
    return level;
}
