#include "render/shadow_map.h"
#include "render/vertex_lanes.h"

// In texels, and far enough from the map's sides for any filter.
ALWAYS_INLINE Real3 map_place(const ShadowMap *map, Real3 p)
{
    return real3(f32x8_clamp(real3_along(p, map->column) + map->column[3], SUN_FILTER_RADIUS, map->columns - LANES),
                 f32x8_clamp(real3_along(p, map->row) + map->row[3], SUN_FILTER_RADIUS, map->rows - LANES),
                 real3_along(p, map->height) + map->height[3]);
}

ALWAYS_INLINE Real3 lifted_place(const ShadowMap *map, Real3 p, Real3 normal)
{
    float lift = map->lift;
    return map_place(map, real3(p.x + normal.x * lift, p.y + normal.y * lift, p.z + normal.z * lift));
}

// Positive floats are in the same order as their bits.
ALWAYS_INLINE void raise_to(int32_t *bits, int32_t value)
{
    int32_t seen = __atomic_load_n(bits, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(bits, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void SIMD(shadow_map_splat)(const ShadowMap *map, const float *positions, size_t count)
{
    for (size_t first = 0; first < count; first += LANES) {
        Real3 place = map_place(map, real3_load(positions, first, count));
        I32x8 texel = f32x8_to_int(place.y + 0.5f) * map->columns + f32x8_to_int(place.x + 0.5f);
        EACH_LANE (lane)
            raise_to((int32_t *)map->heights + texel[lane], ((I32x8)place.z)[lane]);
    }
}

// From 0 to 255, blended between four texels.
ALWAYS_INLINE I32x8 hidden_from_sky(const ShadowMap *map, Real3 place)
{
    F32x8 column = f32x8_floor(place.x), row = f32x8_floor(place.y), hidden[4];
    I32x8 texel = f32x8_to_int(row) * map->columns + f32x8_to_int(column);
    for (int corner = 0; corner < 4; corner++) {
        F32x8 height = f32x8_gather(map->heights + corner % 2 + corner / 2 * map->columns, texel);
        hidden[corner] = f32x8_clamp((height - place.z) * (255 / map->penumbra), 0, 255);
    }
    F32x8 across = place.x - column;
    return f32x8_to_int(
        f32x8_mix(f32x8_mix(hidden[0], hidden[1], across), f32x8_mix(hidden[2], hidden[3], across), place.y - row));
}

// The tent filter's weights for a row of taps, for a place that is `fraction` past the last tap before the middle.
ALWAYS_INLINE F32x8 tent_weights(float fraction)
{
    F32x8 offset = f32x8_from_int(LANE_INDICES - (SUN_FILTER_RADIUS - 1)) - fraction;
    return f32x8_max(SUN_FILTER_RADIUS - f32x8_abs(offset), f32x8_all(0));
}

ALWAYS_INLINE F32x8 highest_of_pairs(const float *heights)
{
    return f32x8_max(f32x8_load(heights), f32x8_load(heights + 1));
}

// For one place, each column's weighted sum of how far the taps rise above it. A lane is a column here. Each tap is
// the highest of 2 × 2 texels, since one is too small to be sure of a vertex.
ALWAYS_INLINE F32x8 filter_columns(const ShadowMap *map, const float *heights, float across, float down, float height)
{
    F32x8 sums = {0}, before = highest_of_pairs(heights), row_weights = tent_weights(down);
    for (int row = 0; row < 2 * SUN_FILTER_RADIUS; row++) {
        F32x8 after = highest_of_pairs(heights + (row + 1) * map->columns);
        sums += row_weights[row] * f32x8_clamp(f32x8_max(before, after) - height, 0, map->penumbra);
        before = after;
    }
    return sums * tent_weights(across);
}

// From 0 to 255.
ALWAYS_INLINE I32x8 hidden_from_sun(const ShadowMap *map, Real3 place)
{
    enum { BEFORE = SUN_FILTER_RADIUS - 1, TOTAL_WEIGHT = SUN_FILTER_RADIUS * SUN_FILTER_RADIUS };
    F32x8 x = place.x - 0.5f, y = place.y - 0.5f, column = f32x8_floor(x), row = f32x8_floor(y), hidden;
    F32x8 across = x - column, down = y - row;
    I32x8 texel = (f32x8_to_int(row) - BEFORE) * map->columns + f32x8_to_int(column) - BEFORE;
    EACH_LANE (lane) {
        assert(texel[lane] >= 0 &&
               texel[lane] + 2 * SUN_FILTER_RADIUS * map->columns + LANES < map->rows * map->columns);
        F32x8 sums = filter_columns(map, map->heights + texel[lane], across[lane], down[lane], place.z[lane]);
        sums += __builtin_shufflevector(sums, sums, 4, 5, 6, 7, 0, 1, 2, 3);
        sums += __builtin_shufflevector(sums, sums, 2, 3, 0, 1, 6, 7, 4, 5);
        hidden[lane] = sums[0] + sums[1];
    }
    return f32x8_to_int(hidden * (255 / (map->penumbra * TOTAL_WEIGHT * TOTAL_WEIGHT)));
}

void SIMD(shadow_map_look_up)(const ShadowMap *sun, const ShadowMap *sky, const float *positions, const float *normals,
                              size_t count, Color *out)
{
    for (size_t first = 0; first < count; first += LANES) {
        Real3 p = real3_load(positions, first, count), normal = real3_load(normals, first, count);
        I32x8 from_sun = hidden_from_sun(sun, lifted_place(sun, p, normal));
        i32x8_store(out + first, from_sun | hidden_from_sky(sky, lifted_place(sky, p, normal)) << 8);
    }
}
