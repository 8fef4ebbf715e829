// shaders/materials.glsl, on eight vertices at a time. Nothing here may fuse, as the results are part of a mesh.
#include "render/ground_kernel.h"

#include "render/vertex_lanes.h"

typedef struct Climate Climate;
typedef struct GroundColors GroundColors;
typedef struct GroundPattern GroundPattern;
typedef struct MaterialWeights MaterialWeights;

#include "shaders/noise.glsl"

#include "shaders/materials.glsl"

// Vertices show the pattern as it looks from this far, where the noise that is too fine for them has just faded out.
#define VERTEX_DISTANCE 650.0f

static Real3 color_uniform(const LookUniforms *uniforms, const char *name)
{
    const float *rgb = look_uniform(uniforms, name);
    return real3(real(rgb[0]), real(rgb[1]), real(rgb[2]));
}

static GroundColors ground_colors(const LookUniforms *uniforms)
{
    return (GroundColors){color_uniform(uniforms, "u_dark_rock"),  color_uniform(uniforms, "u_light_rock"),
                          color_uniform(uniforms, "u_soil"),       color_uniform(uniforms, "u_low_grass"),
                          color_uniform(uniforms, "u_high_grass"), color_uniform(uniforms, "u_forest"),
                          color_uniform(uniforms, "u_sand"),       color_uniform(uniforms, "u_snow"),
                          look_uniform(uniforms, "u_effects")[0]};
}

// Exact for a lattice's vertices, so that every window gives a place the same number. `anchor` is whole.
ALWAYS_INLINE Real wrapped(Real position, float anchor, float period)
{
    Real sum = position + anchor;
    return sum - real_floor(sum * (1 / period)) * period;
}

// For shares from 0 to 1.
ALWAYS_INLINE I32x8 to_byte(Real share)
{
    return f32x8_to_int(share * 255 + 0.5f);
}

ALWAYS_INLINE I32x8 srgb_byte(Real squared)
{
    return to_byte(real_sqrt(real_min(squared, real(1))));
}

// Rounding the running sum, rather than each weight, keeps the total at 255.
ALWAYS_INLINE void pack_weights(MaterialWeights weights, U32x8 packed[WEIGHT_ATTRIBUTES])
{
    const Real shares[MATERIAL_COUNT] = {
        [MATERIAL_ROCK] = weights.rock,     [MATERIAL_SOIL] = weights.soil, [MATERIAL_GRASS] = weights.grass,
        [MATERIAL_FOREST] = weights.forest, [MATERIAL_SAND] = weights.sand, [MATERIAL_SNOW] = weights.snow};
    Real sum = real(0);
    I32x8 before = {0};
    for (int material = 0; material < MATERIAL_COUNT; material++) {
        sum += shares[material];
        I32x8 after = material + 1 < MATERIAL_COUNT ? to_byte(sum) : i32x8_all(255);
        packed[material / WEIGHTS_PER_ATTRIBUTE] |= (U32x8)(after - before) << material % WEIGHTS_PER_ATTRIBUTE * 8;
        before = after;
    }
}

ALWAYS_INLINE void store_lanes(void *to, U32x8 lanes, size_t left)
{
    if (left >= LANES)
        i32x8_store(to, (I32x8)lanes);
    else
        memcpy(to, &lanes, left * sizeof(uint32_t));
}

void SIMD(ground_paint_vertices)(const GroundJob *job, size_t first, size_t end)
{
    const Look *look = job->look;
    const float *lines = look_uniform(&job->uniforms, "u_climate");
    const Climate climate = {lines[0], lines[1], lines[2], lines[3]};
    const GroundColors colors = ground_colors(&job->uniforms);
    const float anchor[3] = {fmod(look->anchor.x, LOOK_PERIOD), fmod(look->anchor.y, LOOK_VERTICAL_PERIOD),
                             fmod(look->anchor.z, LOOK_PERIOD)};
    // The whole cells are taken off first, which is exact whatever the window.
    const float low_cell = floor(look->low), low_fraction = look->low - floor(look->low);
    const float per_cell = look_uniform(&job->uniforms, "u_heights")[1];
    const float width = look->window_size.x, depth = look->window_size.z;

    for (size_t at = first; at < end; at += LANES) {
        Real3 p = real3_load(job->mesh->positions, at, end);
        Mask cut = is_less(p.x, 0.0f) | is_less(width, p.x) | is_less(p.z, 0.0f) | is_less(depth, p.z);
        Real upward = real_where(mask_not(cut), real3_load(job->mesh->normals, at, end).y);
        Real3 place = real3(wrapped(p.x, anchor[0], LOOK_PERIOD), wrapped(p.y, anchor[1], LOOK_VERTICAL_PERIOD),
                            wrapped(p.z, anchor[2], LOOK_PERIOD));

        GroundPattern pattern = pattern_at(place, (p.y - low_cell - low_fraction) * per_cell, VERTEX_DISTANCE);
        MaterialWeights weights = materials_at(climate, pattern, upward);
        Real3 color = ground_color(colors, pattern, weights);
        if (mask_any(cut)) {
            Real3 dark = cut_color(colors, color);
            color = real3(real_select(cut, dark.x, color.x), real_select(cut, dark.y, color.y),
                          real_select(cut, dark.z, color.z));
        }

        I32x8 rgb = srgb_byte(color.x) | srgb_byte(color.y) << 8 | srgb_byte(color.z) << 16;
        store_lanes(job->colors + at, (U32x8)rgb | 0xFF000000u, end - at);
        U32x8 packed[WEIGHT_ATTRIBUTES] = {0};
        pack_weights(weights, packed);
        for (size_t i = 0; i < WEIGHT_ATTRIBUTES; i++)
            store_lanes(job->weights[i] + at, packed[i], end - at);
    }
}
