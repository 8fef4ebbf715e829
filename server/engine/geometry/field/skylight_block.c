#include "geometry/field/skylight_block.h"

#include "base/memory.h"
#include "geometry/field/baked.h"
#include "geometry/field/field_sampler.h"

// Vectors run a little past the ends of rows.
enum { SPARE_VALUES = 2 * LANES };

Region probes_sampled(Region probes)
{
    // The passes' rays add up to one less than twice the longest, and a weight takes one more sample.
    int margin = 2 * longest_ray(probes.step);
    for (int axis = 0; axis < 3; axis++) {
        int before = axis == 1 ? 1 : margin, after = axis == 1 ? margin + howmany(HIGHEST_ROOF, probes.step) : margin;
        probes.origin[axis] -= (int64_t)before * probes.step;
        probes.samples[axis] += before + after;
    }
    return probes;
}

static Region rows_between(Region region, double low, double high)
{
    Run rows = region_run(&region, 1, low, high, (Run){0, region.samples[1]});
    region.origin[1] += (int64_t)rows.first * region.step;
    region.samples[1] = MAX(rows.end - rows.first, 0);
    return region;
}

static size_t sample_count(const Region *region)
{
    return region_plane_size(region) * (size_t)region->samples[2];
}

// No look-up reaches more than two rows from the band, and the rows above that are all alike.
Densities skylight_band(const Field *field, const Region *probes)
{
    Region sampled = probes_sampled(*probes);
    HeightBand band = field_band(field, region_bounds(&sampled), sampled.step);
    double low = region_coordinate(&sampled, 1, (int)band.first - STENCIL_REACH);
    double high = region_coordinate(&sampled, 1, (int)band.last + STENCIL_REACH);
    return (Densities){rows_between(sampled, low, high), .below = band.below, .above = band.above};
}

bool skylight_sample(const Field *field, Densities *band, Error *err)
{
    const Region *region = &band->region;
    assert(!band->values && region->samples[1] > 0);
    if (!baked_densities(field, region, &band->values, err))
        return false;
    if (band->values)
        return true;
    Arena arena = {0};
    band->values = mem_alloc(sample_count(region), sizeof(float), err);
    FieldSampler *sampler = band->values ? field_sampler_create(field, region, &arena, err) : NULL;
    bool ok = sampler != NULL;
    for (int z = 0; ok && z < region->samples[2]; z++)
        ok = field_sample_plane(sampler, z, NULL, band->values + (size_t)z * region_plane_size(region), err);
    arena_free(&arena);
    return ok;
}

static bool light_probes(const Densities *densities, float level, ProbeGrid *out, Error *err)
{
    size_t count = sample_count(&densities->region) + SPARE_VALUES;
    float *values = mem_alloc_zeroed(3 * count + SPARE_VALUES, sizeof(float), err);
    if (!values)
        return false;
    float *first = values + SPARE_VALUES;
    LightVolume volume = {densities->region, first, first + count, first + 2 * count};
    SIMD(skylight_spread)(volume, densities->values, level, out);
    mem_free(values);
    return true;
}

ProbeGrid *skylight_block(const Field *field, const Region *probes, Densities *band, Error *err)
{
    Box sampled = region_bounds(&band->region);
    Region kept = rows_between(*probes, sampled.low.y, sampled.high.y);
    ProbeGrid *grid = mem_alloc(1, sizeof *grid + probe_index(&kept, 0, 0, kept.samples[2]) * sizeof(Probe), err);
    if (!grid)
        return NULL;
    grid->region = kept;
    if (kept.samples[1] == 0 ||
        ((band->values || skylight_sample(field, band, err)) && light_probes(band, field->level, grid, err)))
        return grid;
    mem_free(grid);
    return NULL;
}

size_t skylight_block_bytes(const Field *field, const Region *probes)
{
    Region sampled = probes_sampled(*probes);
    return 4 * sample_count(&sampled) * sizeof(float) + field_sampler_bytes(field, &sampled);
}
