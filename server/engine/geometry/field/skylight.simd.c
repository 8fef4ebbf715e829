#include "geometry/field/skylight_block.h"

// Places between probes are in these parts of a spacing, which hold a vertex's position exactly. Meshes that share a
// vertex then agree on it, wherever their origins lie.
enum { FRACTION_BITS = 11, FRACTIONS = 1 << FRACTION_BITS };

// How far along its normal a vertex looks its light up, in spacings.
#define STAND_OFF 0.75f

typedef struct Strides {
    ptrdiff_t row, plane;
    int last_row;
} Strides;

static Strides strides_of(const Region *region)
{
    return (Strides){region_width(region), (ptrdiff_t)region_plane_size(region), region->samples[1] - 1};
}

// A sample's distance from the surface is taken along the edge that meets it soonest, as the mesher would find it. So
// it does not matter how steep the field is. Returns the highest row that has a weight under 1.
static int weigh(LightVolume volume, float level)
{
    Strides to = strides_of(&volume.region);
    const int *samples = volume.region.samples;
    int top = -1;
    for (int z = 1; z < samples[2] - 1; z++) {
        for (int y = 0; y < samples[1]; y++) {
            ptrdiff_t start = z * to.plane + y * to.row, down = y > 0 ? -to.row : 0, up = y < to.last_row ? to.row : 0;
            I32x8 partial = {0};
            for (ptrdiff_t at = start; at < start + to.row; at += LANES) {
                const float *own = volume.spare + at;
                F32x8 densest = f32x8_max(f32x8_max(f32x8_load(own - 1), f32x8_load(own + 1)),
                                          f32x8_max(f32x8_load(own + down), f32x8_load(own + up)));
                densest = f32x8_max(densest, f32x8_max(f32x8_load(own - to.plane), f32x8_load(own + to.plane)));
                F32x8 air = level - f32x8_load(own), solid = f32x8_max(densest - level, f32x8_all(0));
                F32x8 weight = f32x8_min(2 * air / (air + solid), f32x8_all(1));
                weight = (F32x8)((I32x8)weight & WHERE(air, >, 0));
                f32x8_store(volume.weights + at, weight);
                partial |= WHERE(weight, <, 1);
            }
            top = y > top && i32x8_bits(partial) ? y : top;
        }
    }
    return top;
}

// Under a roof the light starts at -1, and has recovered by HIGHEST_ROOF below it.
static void fall(LightVolume volume)
{
    Strides to = strides_of(&volume.region);
    float recovery = 2.0f * (float)volume.region.step / HIGHEST_ROOF;
    for (int z = 1; z < volume.region.samples[2] - 1; z++) {
        for (ptrdiff_t x = 0; x < to.row; x += LANES) {
            F32x8 light = f32x8_all(1);
            for (ptrdiff_t bottom = z * to.plane + x, at = bottom + to.last_row * to.row; at >= bottom; at -= to.row) {
                I32x8 in_air = WHERE(f32x8_load(volume.weights + at), >, 0);
                light = f32x8_select(in_air, f32x8_min(light + recovery, f32x8_all(1)), f32x8_all(-1));
                f32x8_store(volume.light + at, f32x8_max(light, f32x8_all(0)));
            }
        }
    }
}

// A ray that rises is dark if it is blocked, as it would have met the sky. A level one then does not count, so that
// it brings light in under roofs, and takes none from a slope. `rise` has the way to each row above.
ALWAYS_INLINE F32x8 gather_light(const float *weights, const float *light, ptrdiff_t plane, const ptrdiff_t *rise,
                                 int length)
{
    const ptrdiff_t sides[] = {1, -1, plane, -plane}, corners[] = {plane + 1, plane - 1, 1 - plane, -1 - plane};
    F32x8 sum = f32x8_load(light), count = f32x8_all(9);
#pragma GCC unroll 4
    for (int way = 0; way < 4; way++) {
        F32x8 level = f32x8_all(1), low = level, high = level;
#pragma GCC unroll 4
        for (int i = 1; i <= length; i++) {
            level = f32x8_min(level, f32x8_load(weights + i * sides[way]));
            low = f32x8_min(low, f32x8_load(weights + i * sides[way] + rise[(i + 1) / 2]));
            high = f32x8_min(high, f32x8_load(weights + i * corners[way] + rise[i]));
        }
        sum += level * f32x8_load(light + length * sides[way]);
        count += level;
        sum += low * f32x8_load(light + length * sides[way] + rise[(length + 1) / 2]) +
               high * f32x8_load(light + length * corners[way] + rise[length]);
    }
    return sum / count;
}

// From `light` into `spare`, for the probes that are `inset` from the volume's sides. Above `top` all is lit.
ALWAYS_INLINE void spread_by(LightVolume volume, int length, int inset, int top)
{
    Strides to = strides_of(&volume.region);
    const int *samples = volume.region.samples;
    for (int z = inset; z < samples[2] - inset; z++) {
        for (int y = 0; y < samples[1]; y++) {
            ptrdiff_t rise[LONGEST_RAY + 1], start = z * to.plane + y * to.row;
            for (int i = 0; i <= length; i++)
                rise[i] = MIN(i, to.last_row - y) * to.row;
            for (ptrdiff_t at = start + inset; at < start + samples[0] - inset; at += LANES) {
                F32x8 light = f32x8_all(y > top);
                if (y <= top && i32x8_bits(WHERE(f32x8_load(volume.weights + at), >, 0)))
                    light = gather_light(volume.weights + at, volume.light + at, to.plane, rise, length);
                f32x8_store(volume.spare + at, light);
            }
        }
    }
}

static void pack(LightVolume volume, const Region *part, ProbeGrid *out)
{
    Strides to = strides_of(&volume.region);
    int first[3], place[3], width = part->samples[0];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = samples_apart(&volume.region, part, axis);
        place[axis] = samples_apart(&out->region, part, axis);
    }
    for (int z = 0; z < part->samples[2]; z++) {
        for (int y = 0; y < part->samples[1]; y++) {
            ptrdiff_t start = (first[2] + z) * to.plane + (first[1] + y) * to.row + first[0];
            const float *restrict weights = volume.weights + start, *restrict light = volume.light + start;
            Probe *restrict row = out->probes + probe_index(&out->region, place[0], place[1] + y, place[2] + z);
            for (int x = 0; x < width; x++) {
                float weight = 255 * weights[x];
                row[x] = (Probe){(uint8_t)(int)(light[x] * weight + 0.5f), (uint8_t)(int)(weight + 0.5f)};
            }
        }
    }
}

void SIMD(skylight_spread)(LightVolume volume, float level, const Region *part, ProbeGrid *out)
{
    assert(longest_ray(volume.region.step) <= 4);
    int top = weigh(volume, level), inset = 1;
    fall(volume);
#pragma GCC unroll 3
    for (int length = 4; length > 0; length /= 2) {
        if (length > longest_ray(volume.region.step))
            continue;
        inset += length;
        spread_by(volume, length, inset, top);
        volume = (LightVolume){volume.region, volume.weights, volume.spare, volume.light};
    }
    pack(volume, part, out);
}

// Bounces make up for much of the first light that is lost, so the result is curved.
ALWAYS_INLINE I32x8 occlusion_at(const ProbeGrid *grid, const I32x8 place[3])
{
    const int *samples = grid->region.samples;
    I32x8 cell[3];
    F32x8 share[3];
    for (int axis = 0; axis < 3; axis++) {
        I32x8 inside = i32x8_clamp(place[axis], 0, (samples[axis] - 1) * FRACTIONS - 1);
        cell[axis] = inside >> FRACTION_BITS;
        share[axis] = f32x8_from_int(inside & (FRACTIONS - 1)) * (1.0f / FRACTIONS);
    }
    int32_t offsets[LANES];
    i32x8_store(offsets, ((cell[2] * samples[1] + cell[1]) * samples[0] + cell[0]) * (int)sizeof(Probe));
    F32x8 light = {0}, weight = {0};
#pragma GCC unroll 4
    for (int corner = 0; corner < 4; corner++) {
        int y = corner & 1, z = corner >> 1;
        I32x8 pair[4];
        i32x8_gather_words((const char *)&grid->probes[probe_index(&grid->region, 0, y, z)], offsets, 1, pair);
        F32x8 part = (y ? share[1] : 1 - share[1]) * (z ? share[2] : 1 - share[2]), bytes[4];
        for (int i = 0; i < 4; i++)
            bytes[i] = f32x8_from_int(pair[0] >> 8 * i & 0xFF);
        light += part * f32x8_mix(bytes[0], bytes[2], share[0]);
        weight += part * f32x8_mix(bytes[1], bytes[3], share[0]);
    }
    // A cranny that is too narrow to hold a probe fades to dark.
    F32x8 hidden = 1 - light / f32x8_max(weight, f32x8_all(8));
    return f32x8_to_int(hidden * (1 + 2 * hidden) * (255 / 3.0f) + 0.5f);
}

void SIMD(skylight_look_up)(const ProbeGrid *grid, Vec3 corner, const Mesh *mesh, size_t first, size_t end,
                            uint8_t *occlusion)
{
    float per_cell = (float)FRACTIONS / (float)grid->region.step;
    for (size_t vertex = first; vertex < end; vertex += LANES) {
        size_t count = MIN(end - vertex, LANES);
        const float *positions = mesh->positions + 3 * vertex, *normals = mesh->normals + 3 * vertex;
        float last[2][3 * LANES];
        if (count < LANES) {
            memset(last, 0, sizeof last);
            positions = memcpy(last[0], positions, count * sizeof(float[3]));
            normals = memcpy(last[1], normals, count * sizeof(float[3]));
        }
        F32x8 position[3], normal[3];
        f32x8_load_xyz(positions, &position[0], &position[1], &position[2]);
        f32x8_load_xyz(normals, &normal[0], &normal[1], &normal[2]);
        I32x8 place[3];
        for (int axis = 0; axis < 3; axis++)
            place[axis] = (int32_t)(corner.at[axis] * per_cell) + f32x8_to_int(position[axis] * per_cell) +
                          f32x8_to_int(normal[axis] * (STAND_OFF * FRACTIONS));
        U8x8 bytes = __builtin_convertvector(occlusion_at(grid, place), U8x8);
        if (count == LANES)
            memcpy(occlusion + vertex, &bytes, LANES);
        else
            memcpy(occlusion + vertex, &bytes, count);
    }
}
