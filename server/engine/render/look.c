#include "render/look.h"

// Colours are sRGB, as 0xRRGGBB.
typedef struct Palette {
    uint32_t lowland, midland, upland, woods, dark_rock, light_rock, summit;
    uint32_t zenith, horizon, nadir, cloud, sunlight, skylight;
    double sun_elevation, sun_azimuth; // Radians above the horizon, and from +z toward +x.
    float cover[4];                    // u_cover in shaders/atmosphere.glsl.
} Palette;

// clang-format off
static const Palette palettes[STYLE_COUNT] = {
    [STYLE_MEADOW] = {
        .lowland = 0x55783c, .midland = 0x6c8a40, .upland = 0x989c58, .woods = 0x34552c,
        .dark_rock = 0x584c44, .light_rock = 0xa0927c, .summit = 0xf0f2f4,
        .zenith = 0x3480d0, .horizon = 0xd8e6f4, .nadir = 0x5c8cc8, .cloud = 0xf8f8fc,
        .sunlight = 0xffeed2, .skylight = 0x8fa6c8,
        .sun_elevation = 0.47, .sun_azimuth = -1.05, .cover = {0.66f, 9, 0.6f, 0},
    },
    [STYLE_ALPINE] = {
        .lowland = 0x5c7c3c, .midland = 0x66783f, .upland = 0x857f62, .woods = 0x2c4a2c,
        .dark_rock = 0x4c484c, .light_rock = 0x988e84, .summit = 0xd4d8e0,
        .zenith = 0x2874c4, .horizon = 0xd4e2f2, .nadir = 0x5484c4, .cloud = 0xf8f8fc,
        .sunlight = 0xffecd4, .skylight = 0x8ba3cf,
        .sun_elevation = 0.46, .sun_azimuth = -1.0, .cover = {0.62f, 0.62f, 0.25f, 0},
    },
    [STYLE_DESERT] = {
        .lowland = 0x8c8c54, .midland = 0xbc8858, .upland = 0xcca070, .woods = 0x8c7444,
        .dark_rock = 0x84402a, .light_rock = 0xd89864, .summit = 0xe4c89c,
        .zenith = 0x2884cc, .horizon = 0xece4dc, .nadir = 0x6894c4, .cloud = 0xfff4e8,
        .sunlight = 0xffe8c8, .skylight = 0x9498b8,
        .sun_elevation = 0.55, .sun_azimuth = -0.85, .cover = {0.74f, 9, 1, 0},
    },
    [STYLE_CAVERN] = {
        .lowland = 0x3c7874, .midland = 0x4c6c5c, .upland = 0x586c48, .woods = 0x3c6450,
        .dark_rock = 0x584c50, .light_rock = 0xac9478, .summit = 0xf0f2f4,
        .zenith = 0x182844, .horizon = 0x446c80, .nadir = 0x0c1828, .cloud = 0x3c586c,
        .sunlight = 0xffd8ac, .skylight = 0x7898b8,
        .sun_elevation = 0.7, .sun_azimuth = -0.8, .cover = {0.76f, 9, 0.7f, 0.5f},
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
    const float *cover = palette->cover;
    Vec3 sun = look_sun(look->style);
    // Haze is the sky showing through, so it goes when the sky does.
    bool hazy = look->haze_distance > 0 && !look->background.given;
    return (LookUniforms){{
        {"u_sun", 3, {sun.x, sun.y, sun.z}, true},
        {"u_heights", 2, {look->low, 1 / MAX(look->high - look->low, 1)}, false},
        {"u_anchor_height", 1, {fmod(look->anchor.y, LOOK_VERTICAL_PERIOD)}, false},
        {"u_haze", 1, {hazy ? 1 / look->haze_distance : 0}, false},
        {"u_cover", 4, {cover[0], cover[1], cover[2], cover[3]}, true},
        ground_uniform("u_lowland", palette->lowland, look),
        ground_uniform("u_midland", palette->midland, look),
        ground_uniform("u_upland", palette->upland, look),
        ground_uniform("u_woods", palette->woods, look),
        ground_uniform("u_dark_rock", palette->dark_rock, look),
        ground_uniform("u_light_rock", palette->light_rock, look),
        ground_uniform("u_summit", palette->summit, look),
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

Vec3 look_sun(Style style)
{
    double elevation = palettes[style].sun_elevation, azimuth = palettes[style].sun_azimuth;
    return vec3(cos(elevation) * sin(azimuth), sin(elevation), cos(elevation) * cos(azimuth));
}

void look_background(const Look *look, float *rgba)
{
    Color color = look->background.color;
    rgba[3] = color.alpha / 255.0f;
    rgba[0] = color.red / 255.0f * rgba[3];
    rgba[1] = color.green / 255.0f * rgba[3];
    rgba[2] = color.blue / 255.0f * rgba[3];
}
