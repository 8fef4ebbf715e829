#include "geometry/morph/census.h"

enum { BISECTIONS = 16 };

static Census merge(const Census *parts, int part_count)
{
    Census all = {0};
    for (const Census *part = parts; part < parts + part_count; part++) {
        all.above += part->above;
        for (int bin = 0; bin < CENSUS_BINS; bin++)
            all.bins[bin] += part->bins[bin];
    }
    return all;
}

static double volume_above(const Census *census, CensusScale scale, double level)
{
    double samples = (double)census->above, width = 2.0 * scale.range / CENSUS_BINS / scale.spacing;
    double first = 0.5 + 0.5 * width - (scale.range + level) / scale.spacing;
    for (int bin = 0; bin < CENSUS_BINS; bin++)
        samples += census->bins[bin] * CLAMP(first + bin * width, 0, 1);
    return samples * scale.spacing * scale.spacing * scale.spacing;
}

double census_volume(const Census *parts, int part_count, CensusScale scale, double level)
{
    Census all = merge(parts, part_count);
    return volume_above(&all, scale, level);
}

double census_level(const Census *parts, int part_count, CensusScale scale, double volume)
{
    Census all = merge(parts, part_count);
    double level = 0, step = (scale.range - scale.spacing / 2) / 2;
    for (int i = 0; i < BISECTIONS; i++, step /= 2)
        level += volume_above(&all, scale, level) > volume ? step : -step;
    return level;
}
