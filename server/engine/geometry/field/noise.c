#include "base/hash.h"
#include "geometry/field/noise_sampler.h"

// Eroded noise's gullies would drown its hills if they had their whole amplitudes.
static double amplitude_share(NoiseType type, int octave)
{
    return type == NOISE_ERODED && octave > 0 ? 0.5 : 1;
}

Noise noise_make(NoiseSpec spec)
{
    assert(spec.octaves >= 1 && spec.octaves <= NOISE_MOST_OCTAVES && spec.lacunarity >= 1);
    // Repeated products, as pow() may round differently from one machine to the next.
    double total = 0, weight = 1;
    for (int i = 0; i < spec.octaves; i++, weight *= spec.persistence)
        total += weight * amplitude_share(spec.type, i);

    Noise noise = {spec.type, spec.octaves, .steepening = (float)(spec.persistence * spec.lacunarity)};
    Random random = {.seed = spec.seed};
    double amplitude = spec.amplitude / total;
    if (spec.type == NOISE_ERODED)
        spec.frequency.y = 0;
    for (int i = 0; i < spec.octaves; i++) {
        Octave *octave = &noise.octaves[i];
        *octave = (Octave){spec.frequency, .amplitude = (float)(amplitude * amplitude_share(spec.type, i)),
                           .seed = (uint32_t)random_bits(&random)};
        for (int axis = 0; axis < 3; axis++)
            octave->phase.at[axis] = random_between(&random, 0, 1);
        spec.frequency = vec3_scale(spec.frequency, spec.lacunarity);
        amplitude *= spec.persistence;
    }
    return noise;
}

// How far an octave can deviate from the range of its values at the corners of a cube.
static double octave_error_bound(NoiseType type, const Octave *octave, int side)
{
    // Near 2^42 cells a coordinate is rounded by up to a thousandth of a cell, and the noise's slope is under 8.
    double rounding = 0, bending = 0;
    for (int axis = 0; axis < 3; axis++) {
        rounding += 0.016 * octave->frequency.at[axis];
        bending += perlin_error_bound(octave->frequency.at[axis] * side);
    }
    // Cellular noise is twice a distance, and some corner is within half of the diagonal.
    double diagonal = side * vec3_length(octave->frequency) + 1e-4;
    return rounding + (type == NOISE_PERLIN ? bending : type == NOISE_CELLULAR ? diagonal : INFINITY);
}

Noise noise_smooth_part(const Noise *noise, int step, float *error_bound)
{
    Noise smooth = *noise;
    smooth.octave_count = 0;
    *error_bound = 0;
    for (const Octave *octave = noise->octaves; octave < noise->octaves + noise->octave_count; octave++) {
        double between = octave_error_bound(noise->type, octave, step);
        // Frequencies never fall, so the sampled octaves come first.
        bool sampled = between < PERLIN_BOUND / 2;
        smooth.octave_count += sampled;
        *error_bound += fabsf(octave->amplitude) * (sampled ? (float)between : PERLIN_BOUND);
    }
    return smooth;
}

static bool tabulate_axis(AxisTables *places, const Octave *octave, const Region *region, int axis, float factor,
                          Arena *arena, Error *err)
{
    ptrdiff_t count = roundup(region->samples[axis], LANES);
    float *rows = arena_alloc(arena, AXIS_ROWS, (size_t)count * sizeof(float), err);
    if (!rows)
        return false;
    *places = (AxisTables){
        (uint32_t *)rows, rows + count, {rows + 2 * count, rows + 3 * count}, {rows + 4 * count, rows + 5 * count}};
    SIMD(noise_tabulate)(places, octave, region, axis, factor);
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
    sampler->lines = arena_alloc(arena, line_count, sizeof(CachedRows), err);
    if (!rows || !sampler->lines)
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
    sampler->noise = noise;
    Columns columns;
    if (!region_columns(region, &columns, arena, err))
        return NULL;
    for (int i = 0; i < noise->octave_count; i++) {
        const Octave *octave = &noise->octaves[i];
        OctaveSampler *own = &sampler->octaves[i];
        *own = (OctaveSampler){octave, .all_columns = columns, .line_mask = line_mask_for(octave, region, cache_bytes)};
        own->keeps_sheets = own->line_mask && octave->frequency.y * region->step < 0.25;
        if (!tabulate_axis(&own->x, octave, region, 0, 1, arena, err) ||
            !tabulate_axis(&own->y, octave, region, 1, noise->type == NOISE_RIDGED ? 1 : octave->amplitude, arena,
                           err) ||
            !tabulate_axis(&own->z, octave, region, 2, 1, arena, err) ||
            (own->line_mask && !make_caches(own, region, arena, err)))
            return NULL;
    }
    return sampler;
}

size_t noise_sampler_bytes(const Noise *noise, const Region *region)
{
    size_t places = (size_t)region->samples[0] + (size_t)region->samples[1] + (size_t)region->samples[2] + 3 * LANES;
    size_t floats = AXIS_ROWS * places + 2 * SHEET_ROWS * (size_t)region_width(region);
    return (size_t)noise->octave_count * floats * sizeof(float);
}
