#include "render/look.h"

#include <string.h>

// A height that no land is taken to reach.
#define NEVER 1e9f

const char *const lighting_names[] = {"plain", "shadows", "full", NULL};

// Colours are sRGB, as 0xRRGGBB.
typedef struct Palette {
    uint32_t dark_rock, light_rock, soil, low_grass, high_grass, forest, sand, snow;
    uint32_t zenith, horizon, nadir, cloud, sunlight, skylight;
    double sun_elevation, sun_azimuth; // Radians above the horizon, and from +z toward +x.
    float climate[4], effects[2];      // As in shaders/atmosphere.glsl.
} Palette;

// clang-format off
static const Palette palettes[STYLE_COUNT] = {
    [STYLE_MEADOW] = {
        .dark_rock = 0x584c44, .light_rock = 0xa0927c, .soil = 0x989c58, .low_grass = 0x55783c,
        .high_grass = 0x6c8a40, .forest = 0x34552c, .sand = 0xd0bc8c, .snow = 0xf0f2f4,
        .zenith = 0x3480d0, .horizon = 0xd8e6f4, .nadir = 0x5c8cc8, .cloud = 0xf8f8fc,
        .sunlight = 0xffeed2, .skylight = 0x8fa6c8,
        .sun_elevation = 0.47, .sun_azimuth = -1.05, .climate = {0.66f, 0.4f, NEVER, NEVER}, .effects = {0.6f, 0},
    },
    [STYLE_ALPINE] = {
        .dark_rock = 0x4c484c, .light_rock = 0x988e84, .soil = 0x857f62, .low_grass = 0x5c7c3c,
        .high_grass = 0x66783f, .forest = 0x2c4a2c, .sand = 0xb4ac94, .snow = 0xd4d8e0,
        .zenith = 0x2874c4, .horizon = 0xd4e2f2, .nadir = 0x5484c4, .cloud = 0xf8f8fc,
        .sunlight = 0xffecd4, .skylight = 0x8ba3cf,
        .sun_elevation = 0.46, .sun_azimuth = -1.0, .climate = {0.62f, 0.4f, NEVER, 0.62f}, .effects = {0.25f, 0},
    },
    [STYLE_DESERT] = {
        .dark_rock = 0x84402a, .light_rock = 0xd89864, .soil = 0xbc8858, .low_grass = 0x8c8c54,
        .high_grass = 0x8c8c54, .forest = 0x8c7444, .sand = 0xcca070, .snow = 0xf0ece8,
        .zenith = 0x2884cc, .horizon = 0xece4dc, .nadir = 0x6894c4, .cloud = 0xfff4e8,
        .sunlight = 0xffe8c8, .skylight = 0x9498b8,
        .sun_elevation = 0.55, .sun_azimuth = -0.85, .climate = {0.74f, 0.025f, 0.4f, NEVER}, .effects = {1, 0},
    },
    [STYLE_CAVERN] = {
        .dark_rock = 0x584c50, .light_rock = 0xac9478, .soil = 0x586c48, .low_grass = 0x3c7874,
        .high_grass = 0x4c6c5c, .forest = 0x3c6450, .sand = 0xb4a080, .snow = 0xf0f2f4,
        .zenith = 0x182844, .horizon = 0x446c80, .nadir = 0x0c1828, .cloud = 0x3c586c,
        .sunlight = 0xffd8ac, .skylight = 0x7898b8,
        .sun_elevation = 0.7, .sun_azimuth = -0.8, .climate = {0.76f, 0.4f, NEVER, NEVER}, .effects = {0.7f, 0.5f},
    },
};
// clang-format on

// The sun is this much brighter than white.
#define SUN_STRENGTH 1.75f

static Uniform light_uniform(const char *name, uint32_t rgb, float strength)
{
    Uniform uniform = {name, 3, .in_palette = true};
    for (int channel = 0; channel < 3; channel++) {
        float value = (float)(rgb >> (16 - 8 * channel) & 255) / 255;
        uniform.values[channel] = value * value * strength;
    }
    return uniform;
}

static Uniform ground_uniform(const char *name, uint32_t rgb, const Look *look)
{
    Color own = look->color.color;
    return light_uniform(name, look->color.given ? (uint32_t)(own.red << 16 | own.green << 8 | own.blue) : rgb, 1);
}

static LookUniforms landscape_uniforms(const Look *look)
{
    const Palette *palette = &palettes[look->style];
    const float *climate = palette->climate;
    Vec3 sun = look_sun(look->style);
    // Haze is the sky showing through, so it goes when the sky does.
    bool hazy = look->haze_distance > 0 && !look->background.given;
    return (LookUniforms){{
        {"u_sun", 3, {sun.x, sun.y, sun.z}, true},
        {"u_heights", 2, {look->low, 1 / MAX(look->high - look->low, 1)}, false},
        {"u_anchor_height", 1, {fmod(look->anchor.y, LOOK_VERTICAL_PERIOD)}, false},
        {"u_haze", 1, {hazy ? 1 / look->haze_distance : 0}, false},
        {"u_climate", 4, {climate[0], climate[1], climate[2], climate[3]}, true},
        {"u_effects", 2, {palette->effects[0], palette->effects[1]}, true},
        ground_uniform("u_dark_rock", palette->dark_rock, look),
        ground_uniform("u_light_rock", palette->light_rock, look),
        ground_uniform("u_soil", palette->soil, look),
        ground_uniform("u_low_grass", palette->low_grass, look),
        ground_uniform("u_high_grass", palette->high_grass, look),
        ground_uniform("u_forest", palette->forest, look),
        ground_uniform("u_sand", palette->sand, look),
        ground_uniform("u_snow", palette->snow, look),
        light_uniform("u_zenith", palette->zenith, 1),
        light_uniform("u_horizon", palette->horizon, 1),
        light_uniform("u_nadir", palette->nadir, 1),
        light_uniform("u_cloud", palette->cloud, 1.2f),
        light_uniform("u_sunlight", palette->sunlight, SUN_STRENGTH),
        light_uniform("u_skylight", palette->skylight, 1),
    }};
}

LookUniforms look_uniforms(const Look *look)
{
    if (look->style != STYLE_STUDIO)
        return landscape_uniforms(look);
    Color tint = look->color.given ? look->color.color : look->tint;
    return (LookUniforms){
        {{"u_tint", 4, {tint.red / 255.0f, tint.green / 255.0f, tint.blue / 255.0f, look->color.given}, false}}};
}

const float *look_uniform(const LookUniforms *uniforms, const char *name)
{
    const Uniform *uniform = uniforms->at;
    while (strcmp(uniform->name, name) != 0)
        uniform++;
    return uniform->values;
}

Vec3 look_sun(Style style)
{
    double elevation = palettes[style].sun_elevation, azimuth = palettes[style].sun_azimuth;
    return vec3(cos(elevation) * sin(azimuth), sin(elevation), cos(elevation) * cos(azimuth));
}

Vec3 look_direction(double azimuth, double elevation, Vec3 up)
{
    up = vec3_normalize(up);
    Vec3 north = vec3_normalize(vec3_cross(up, fabs(up.x) > 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0)));
    double bearing = azimuth * M_PI / 180, rise = elevation * M_PI / 180;
    Vec3 level = vec3_add_scaled(vec3_scale(north, cos(bearing)), vec3_cross(north, up), sin(bearing));
    return vec3_add_scaled(vec3_scale(level, cos(rise)), up, sin(rise));
}

void look_background(const Look *look, float *rgba)
{
    Color color = look->background.color;
    rgba[3] = color.alpha / 255.0f;
    rgba[0] = color.red / 255.0f * rgba[3];
    rgba[1] = color.green / 255.0f * rgba[3];
    rgba[2] = color.blue / 255.0f * rgba[3];
}
