#include "geometry/field/skylight_block.h"

#include "base/memory.h"
#include "geometry/field/baked.h"
#include "geometry/field/field_sampler.h"

// In spacings. The passes' rays add up to one less than twice the longest, and a weight takes one more sample.
static int margin_for(int spacing)
{
    return 2 * longest_ray(spacing);
}

Region probes_sampled(Region probes)
{
    int margin = margin_for(probes.step);
    for (int axis = 0; axis < 3; axis++) {
        int before = axis == 1 ? 1 : margin, after = axis == 1 ? margin + howmany(HIGHEST_ROOF, probes.step) : margin;
        probes.origin[axis] -= (int64_t)before * probes.step;
        probes.samples[axis] += before + after;
    }
    return probes;
}

static Region cut_along(Region region, int axis, Box box)
{
    Run run = region_run(&region, axis, box.low.at[axis], box.high.at[axis], (Run){0, region.samples[axis]});
    region.origin[axis] += (int64_t)run.first * region.step;
    region.samples[axis] = MAX(run.end - run.first, 0);
    return region;
}

// Those that come within a margin of the box.
static Region columns_near(Region region, Box box)
{
    box = box_grow(box, margin_for(region.step) * region.step);
    return cut_along(cut_along(region, 0, box), 2, box);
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
    Box rows = region_box(&sampled, (int[]){0, (int)band.first - STENCIL_REACH, 0},
                          (int[]){0, (int)band.last + STENCIL_REACH, 0});
    return (Densities){cut_along(sampled, 1, rows), .below = band.below, .above = band.above};
}

static bool sample_planes(const Field *field, const Region *region, float **out, Error *err)
{
    Arena arena = {0};
    *out = mem_alloc(sample_count(region), sizeof(float), err);
    FieldSampler *sampler = *out ? field_sampler_create(field, region, &arena, err) : NULL;
    bool ok = sampler != NULL;
    for (int z = 0; ok && z < region->samples[2]; z++)
        ok = field_sample_plane(sampler, z, NULL, *out + (size_t)z * region_plane_size(region), err);
    arena_free(&arena);
    return ok;
}

bool skylight_sample(const Field *field, Densities *band, Error *err)
{
    assert(!band->values && band->region.samples[1] > 0);
    return baked_densities(field, &band->region, &band->values, err) &&
           (band->values || sample_planes(field, &band->region, &band->values, err));
}

// Leaves it with some of its columns, and with their values. Edits are baked for the whole band, which stays put.
static bool sample_columns(const Field *field, Densities *band, Region columns, Error *err)
{
    if (!band->values && !baked_densities(field, &band->region, &band->values, err))
        return false;
    Region whole = band->region;
    band->region = columns;
    if (!band->values)
        return sample_planes(field, &columns, &band->values, err);
    size_t rows = (size_t)columns.samples[1] * (size_t)columns.samples[2], width = (size_t)region_width(&whole);
    const float *first = band->values + (size_t)samples_apart(&whole, &columns, 2) * region_plane_size(&whole) +
                         samples_apart(&whole, &columns, 0);
    for (size_t row = 0; row < rows && memcmp(&whole, &columns, sizeof whole) != 0; row++)
        memmove(band->values + row * (size_t)region_width(&columns), first + row * width,
                (size_t)columns.samples[0] * sizeof(float));
    return true;
}

static bool light_probes(const Field *field, Densities *band, const Region *part, ProbeGrid *out, Error *err)
{
    if (!sample_columns(field, band, columns_near(band->region, region_bounds(part)), err))
        return false;
    size_t count = sample_count(&band->region);
    float *values = mem_alloc(2 * count, sizeof(float), err);
    if (!values)
        return false;
    SIMD(skylight_spread)((LightVolume){band->region, values, values + count, band->values}, field->level, part, out);
    mem_free(values);
    return true;
}

ProbeGrid *skylight_block(const Field *field, const Region *probes, Densities *band, FormerBlock former, Error *err)
{
    Region part = cut_along(*probes, 1, region_bounds(&band->region));
    ProbeGrid *grid = mem_alloc(1, sizeof *grid + probe_index(&part, 0, 0, part.samples[2]) * sizeof(Probe), err);
    if (!grid)
        return NULL;
    grid->region = part;
    if (former.grid && memcmp(&former.grid->region, &part, sizeof part) == 0) {
        memcpy(grid, former.grid, mem_size(grid));
        part = columns_near(part, former.changed);
    }
    if (probe_index(&part, 0, 0, part.samples[2]) == 0 || light_probes(field, band, &part, grid, err))
        return grid;
    mem_free(grid);
    return NULL;
}

size_t skylight_block_bytes(const Field *field, const Region *probes)
{
    Region sampled = probes_sampled(*probes);
    return 4 * sample_count(&sampled) * sizeof(float) + field_sampler_bytes(field, &sampled);
}
