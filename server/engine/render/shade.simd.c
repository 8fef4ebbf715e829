#include "render/shade.h"
#include "render/vertex_lanes.h"

ALWAYS_INLINE Real3 map_place(const ShadowMap *map, Real3 p)
{
    return real3(f32x8_clamp(real3_along(p, map->column) + map->column[3], 0, map->columns - 2),
                 f32x8_clamp(real3_along(p, map->row) + map->row[3], 0, map->rows - 2),
                 real3_along(p, map->height) + map->height[3]);
}

// Positive floats are in the same order as their bits.
ALWAYS_INLINE void raise_to(int32_t *bits, int32_t value)
{
    int32_t seen = __atomic_load_n(bits, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(bits, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void SIMD(shade_splat)(const ShadowMap *map, const float *positions, size_t count)
{
    for (size_t first = 0; first < count; first += LANES) {
        Real3 place = map_place(map, real3_load(positions, first, count));
        I32x8 texel = f32x8_to_int(place.y + 0.5f) * map->columns + f32x8_to_int(place.x + 0.5f);
        EACH_LANE (lane)
            raise_to((int32_t *)map->heights + texel[lane], ((I32x8)place.z)[lane]);
    }
}

// From 0 to 255.
ALWAYS_INLINE I32x8 hidden_share(const ShadowMap *map, Real3 p, Real3 normal)
{
    float lift = map->lift;
    Real3 place = map_place(map, real3(p.x + normal.x * lift, p.y + normal.y * lift, p.z + normal.z * lift));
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

void SIMD(shade_look_up)(const ShadowMap *sun, const ShadowMap *sky, const float *positions, const float *normals,
                         size_t count, Color *out)
{
    for (size_t first = 0; first < count; first += LANES) {
        Real3 p = real3_load(positions, first, count), normal = real3_load(normals, first, count);
        i32x8_store(out + first, hidden_share(sun, p, normal) | hidden_share(sky, p, normal) << 8);
    }
}
