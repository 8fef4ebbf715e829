#include "base/hash.h"
#include "geometry/noise_sampler.h"

Noise noise_make(NoiseRecipe recipe)
{
    // Repeated products, as pow() may round differently from one machine to the next.
    double total = 0, weight = 1;
    for (int i = 0; i < recipe.octaves; i++, weight *= recipe.persistence)
        total += weight;

    Noise noise = {.type = recipe.type, .octave_count = recipe.octaves};
    Random random = {.seed = recipe.seed};
    double amplitude = recipe.amplitude / total;
    for (Octave *octave = noise.octaves; octave < noise.octaves + recipe.octaves; octave++) {
        *octave = (Octave){recipe.frequency, .amplitude = (float)amplitude, .seed = (uint32_t)random_bits(&random)};
        for (int axis = 0; axis < 3; axis++)
            octave->phase.at[axis] = random_between(&random, 0, 1);
        recipe.frequency = vec3_scale(recipe.frequency, recipe.lacunarity);
        amplitude *= recipe.persistence;
    }
    return noise;
}

static bool tabulate_axes(OctaveSampler *sampler, const Octave *octave, const Region *region, Arena *arena, Error *err)
{
    int width = region_width(region), height = region->samples[1];
    if (!(sampler->x_cells = arena_alloc(arena, (size_t)width, sizeof(uint32_t), err)) ||
        !(sampler->x_fractions = arena_alloc(arena, (size_t)width, sizeof(float), err)) ||
        !(sampler->y_places = arena_alloc(arena, (size_t)height, sizeof(LatticePlace), err)))
        return false;
    for (int x = 0; x < width; x++) {
        LatticePlace place = lattice_place(octave_coordinate(octave, 0, region_coordinate(region, 0, x)));
        sampler->x_cells[x] = place.cell;
        sampler->x_fractions[x] = place.fraction;
    }
    for (int y = 0; y < height; y++)
        sampler->y_places[y] = lattice_place(octave_coordinate(octave, 1, region_coordinate(region, 1, y)));
    return true;
}

// Enough for every lattice y of a plane, where the next plane is likely to want them again and there is room.
static uint32_t line_mask_for(const Octave *octave, const Region *region, size_t *cache_bytes)
{
    double per_row = octave->frequency.y * region->step;
    if (per_row > 1 || octave->frequency.z * region->step > 1)
        return 0;
    uint32_t count = 2;
    while (count < per_row * region->samples[1] + 2)
        count *= 2;
    size_t bytes = 2 * (size_t)count * LINE_ROWS * (size_t)region_width(region) * sizeof(float);
    if (bytes > *cache_bytes)
        return 0;
    *cache_bytes -= bytes;
    return count - 1;
}

static bool make_caches(OctaveSampler *sampler, const Region *region, Arena *arena, Error *err)
{
    size_t line_count = 2 * ((size_t)sampler->line_mask + 1), width = (size_t)region_width(region);
    float *rows = arena_alloc(arena, line_count * LINE_ROWS + 2 * SHEET_ROWS, width * sizeof(float), err);
    if (!rows || !(sampler->lines = arena_alloc(arena, line_count, sizeof(CachedRows), err)))
        return false;
    for (size_t i = 0; i < 2; i++, rows += SHEET_ROWS * width)
        sampler->sheets[i] = (CachedRows){.values = rows};
    for (size_t i = 0; i < line_count; i++, rows += LINE_ROWS * width)
        sampler->lines[i] = (CachedRows){.values = rows};
    return true;
}

NoiseSampler *noise_sampler_create(const Noise *noise, const Region *region, size_t *cache_bytes, Arena *arena,
                                   Error *err)
{
    size_t bytes = sizeof(NoiseSampler) + (size_t)noise->octave_count * sizeof(OctaveSampler);
    NoiseSampler *sampler = arena_alloc(arena, 1, bytes, err);
    if (!sampler)
        return NULL;
    *sampler = (NoiseSampler){noise, *region};
    for (int i = 0; i < noise->octave_count; i++) {
        OctaveSampler *octave = &sampler->octaves[i];
        octave->line_mask = line_mask_for(&noise->octaves[i], region, cache_bytes);
        if (!tabulate_axes(octave, &noise->octaves[i], region, arena, err) || !make_caches(octave, region, arena, err))
            return NULL;
    }
    return sampler;
}

size_t noise_sampler_bytes(const Noise *noise, const Region *region)
{
    size_t rows = 2 + 2 * LINE_ROWS + 2 * SHEET_ROWS;
    size_t tables =
        rows * (size_t)region_width(region) * sizeof(float) + (size_t)region->samples[1] * sizeof(LatticePlace);
    return (size_t)noise->octave_count * tables;
}
