#include "render/look.h"

// A height that no land is taken to reach.
#define NEVER 1e9f

// A window's haze distance: at the ground, and what it gains.
#define HAZE_AT_GROUND 700.0
#define HAZE_PER_ALTITUDE 20.0
#define HAZE_PER_CELL_AWAY 8.0

// Without a window, half the light is haze from this far on, whatever the `view_distance`.
#define CLEAREST_AIR 9000.0f

const char *const lighting_names[] = {"plain", "shadows", "full", NULL};

// Colours are sRGB, as 0xRRGGBB.
typedef struct SkyColors {
    uint32_t zenith, horizon, nadir, glow, cloud, cloud_shade, sunlight, skylight;
} SkyColors;

// As in shaders/palette.glsl.
typedef struct Palette {
    uint32_t dark_rock, light_rock, soil, low_grass, high_grass, forest, sand, snow, deep_water;
    float rock_slope, soil_line, sand_line, snow_line, strata, lamp;
    SkyColors day;
    double sun_azimuth, sun_elevation;
} Palette;

// clang-format off
static const Palette palettes[STYLE_COUNT] = {
    [STYLE_MEADOW] = {
        .dark_rock = 0x5c524a, .light_rock = 0xa09684, .soil = 0x8c8654, .low_grass = 0x506c38,
        .high_grass = 0x728044, .forest = 0x324828, .sand = 0xccb88c, .snow = 0xf0f2f4, .deep_water = 0x0c3c54,
        .rock_slope = 0.66f, .soil_line = 0.45f, .sand_line = NEVER, .snow_line = NEVER, .strata = 0.5f, .lamp = 0.05f,
        .day = {.zenith = 0x2c6cc4, .horizon = 0xc8dcf0, .nadir = 0x4c7cbc, .glow = 0x8c8470, .cloud = 0xfffcf8,
                .cloud_shade = 0x98a8c4, .sunlight = 0xffeed2, .skylight = 0x88a0c4},
        .sun_azimuth = 240, .sun_elevation = 27,
    },
    [STYLE_ALPINE] = {
        .dark_rock = 0x4a484a, .light_rock = 0x948c84, .soil = 0x7c7458, .low_grass = 0x526c3a,
        .high_grass = 0x6c7442, .forest = 0x2a402a, .sand = 0x9c9480, .snow = 0xc4c8d0, .deep_water = 0x0c3844,
        .rock_slope = 0.62f, .soil_line = 0.4f, .sand_line = NEVER, .snow_line = 0.62f, .strata = 0.2f, .lamp = 0.05f,
        .day = {.zenith = 0x2060b8, .horizon = 0xc4d8f0, .nadir = 0x4878b8, .glow = 0x888474, .cloud = 0xfffcf8,
                .cloud_shade = 0x94a4c4, .sunlight = 0xffecd4, .skylight = 0x849cc8},
        .sun_azimuth = 237, .sun_elevation = 26,
    },
    [STYLE_DESERT] = {
        .dark_rock = 0x84442c, .light_rock = 0xd09464, .soil = 0xb48458, .low_grass = 0x848450,
        .high_grass = 0x948854, .forest = 0x545834, .sand = 0xc89c6c, .snow = 0xf0ece8, .deep_water = 0x14484c,
        .rock_slope = 0.74f, .soil_line = -0.2f, .sand_line = 0.4f, .snow_line = NEVER, .strata = 1, .lamp = 0.05f,
        .day = {.zenith = 0x2470c4, .horizon = 0xdcdce0, .nadir = 0x5c88bc, .glow = 0x94846c, .cloud = 0xfff8ec,
                .cloud_shade = 0xa4a8c0, .sunlight = 0xffe8c8, .skylight = 0x9094b4},
        .sun_azimuth = 229, .sun_elevation = 31,
    },
    [STYLE_CAVERN] = {
        .dark_rock = 0x5c5050, .light_rock = 0xac9478, .soil = 0x7c6c58, .low_grass = 0x4c6c44,
        .high_grass = 0x5c7044, .forest = 0x304c34, .sand = 0xb4a080, .snow = 0xf0f2f4, .deep_water = 0x0c4048,
        .rock_slope = 0.76f, .soil_line = 0.4f, .sand_line = NEVER, .snow_line = NEVER, .strata = 0.7f, .lamp = 0.7f,
        .day = {.zenith = 0x2c5488, .horizon = 0x789cb4, .nadir = 0x1c3450, .glow = 0x70644c, .cloud = 0xc8c8c4,
                .cloud_shade = 0x587090, .sunlight = 0xffe0b4, .skylight = 0x88a8c8},
        .sun_azimuth = 226, .sun_elevation = 40,
    },
};

// Every style's sky turns into these as the sun sinks.
static const SkyColors dusk = {.zenith = 0x28407c, .horizon = 0xb494a0, .nadir = 0x383c68, .glow = 0xff9838,
                               .cloud = 0xffac78, .cloud_shade = 0x6c5878, .sunlight = 0xff9c50, .skylight = 0x8080a8};
static const SkyColors night = {.zenith = 0x0c1430, .horizon = 0x303c60, .nadir = 0x0c1024, .glow = 0x40282c,
                                .cloud = 0x404060, .cloud_shade = 0x181c34, .sunlight = 0, .skylight = 0x404c78};
// clang-format on

// The sun is this much brighter than white.
#define SUN_STRENGTH 1.85

// The sun's elevations, in degrees, at which the day starts to go, and at which dusk and night have come.
#define DAY_ENDS 24.0
#define DUSK 2.0
#define NIGHT (-7.0)

static Vec3 linear(uint32_t rgb)
{
    Vec3 color = vec3_scale(vec3(rgb >> 16, rgb >> 8 & 255, rgb & 255), 1.0 / 255);
    return vec3(color.x * color.x, color.y * color.y, color.z * color.z);
}

static Float3 ground_color(uint32_t rgb, const Look *look)
{
    Color own = look->color.color;
    return FLOAT3(linear(look->color.given ? (uint32_t)(own.red << 16 | own.green << 8 | own.blue) : rgb));
}

static Float3 blend(uint32_t from, uint32_t to, double share, double strength)
{
    return FLOAT3(vec3_add_scaled(vec3_scale(linear(from), strength * (1 - share)), linear(to), strength * share));
}

static void light_sky(const SkyColors *day, Vec3 sun, Landscape *land)
{
    double elevation = asin(CLAMP(sun.y, -1, 1)) * 180 / M_PI;
    const SkyColors *from = elevation > DUSK ? day : &dusk, *to = elevation > DUSK ? &dusk : &night;
    // The path through the air lengthens slowly at first, and then fast.
    double share = elevation > DUSK ? pow(MAX(DAY_ENDS - elevation, 0) / (DAY_ENDS - DUSK), 1.3)
                                    : MIN((DUSK - elevation) / (DUSK - NIGHT), 1);
    land->sun = FLOAT3(sun);
    land->zenith = blend(from->zenith, to->zenith, share, 1);
    land->horizon = blend(from->horizon, to->horizon, share, 1);
    land->nadir = blend(from->nadir, to->nadir, share, 1);
    land->glow = blend(from->glow, to->glow, share, 1);
    land->cloud = blend(from->cloud, to->cloud, share, 1.15);
    land->cloud_shade = blend(from->cloud_shade, to->cloud_shade, share, 1);
    land->skylight = blend(from->skylight, to->skylight, share, 1);
    // An eye opens wider as the light on level ground fails, and the sun's own is gone once it has set.
    double exposure = 1 / sqrt(0.5 + MAX(sun.y, 0.0) * 1.1);
    land->sunlight = blend(from->sunlight, to->sunlight, share, SUN_STRENGTH * exposure * CLAMP(elevation + 1, 0, 1));
}

static Landscape landscape_uniforms(const Look *look)
{
    const Palette *palette = &palettes[look->style];
    // Haze is the sky showing through, so it goes when the sky does.
    bool hazy = look->haze_distance > 0 && !look->background.given;
    Landscape land = {
        .dark_rock = ground_color(palette->dark_rock, look),
        .light_rock = ground_color(palette->light_rock, look),
        .soil = ground_color(palette->soil, look),
        .low_grass = ground_color(palette->low_grass, look),
        .high_grass = ground_color(palette->high_grass, look),
        .forest = ground_color(palette->forest, look),
        .sand = ground_color(palette->sand, look),
        .snow = ground_color(palette->snow, look),
        .deep_water = FLOAT3(linear(palette->deep_water)),
        .rock_slope = palette->rock_slope,
        .soil_line = palette->soil_line,
        .sand_line = palette->sand_line,
        .snow_line = palette->snow_line,
        .strata = palette->strata,
        .lamp = palette->lamp,
        .low = (float)look->low,
        .water_level = look->has_water ? (float)look->water_level : (float)look->low - 1e14f,
        .shows_water = look->has_water,
        .height_per_cell = (float)(1 / MAX(look->high - look->low, 1)),
        .anchor_height = (float)fmod(look->anchor.y, LOOK_VERTICAL_PERIOD),
        .haze = hazy ? (float)(1 / look->haze_distance) : 0,
        .least_haze = hazy && vec3_largest(look->window_size) == 0 ? 1 / CLEAREST_AIR : 0,
    };
    light_sky(&palette->day, look_sun(look), &land);
    return land;
}

const UniformRow *look_uniforms(const Look *look, Uniforms *out)
{
    if (look->style != STYLE_STUDIO) {
        out->land = landscape_uniforms(look);
        return landscape_uniform_rows;
    }
    Color tint = look->color.given ? look->color.color : look->tint;
    out->u_tint = (Float4){tint.red / 255.0f, tint.green / 255.0f, tint.blue / 255.0f, look->color.given};
    return studio_uniform_rows;
}

Vec3 look_sun(const Look *look)
{
    const Palette *palette = &palettes[look->style];
    return vec3_length(look->sun) > 0 ? look->sun
                                      : look_direction(palette->sun_azimuth, palette->sun_elevation, vec3(0, 1, 0));
}

Vec3 look_direction(double azimuth, double elevation, Vec3 up)
{
    up = vec3_normalize(up);
    Vec3 north = vec3_normalize(vec3_cross(up, fabs(up.x) > 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0)));
    double bearing = azimuth * M_PI / 180, rise = elevation * M_PI / 180;
    Vec3 level = vec3_add_scaled(vec3_scale(north, cos(bearing)), vec3_cross(north, up), sin(bearing));
    return vec3_add_scaled(vec3_scale(level, cos(rise)), up, sin(rise));
}

double look_window_haze(const Look *look, Vec3 eye)
{
    Vec3 size = look->window_size;
    double altitude = fabs(eye.y - (look->low + look->high) / 2);
    double away = vec3_length(vec3_sub(eye, vec3_min(vec3_max(eye, vec3_all(0)), size)));
    return MAX(HAZE_AT_GROUND + HAZE_PER_ALTITUDE * altitude, vec3_length(size) + HAZE_PER_CELL_AWAY * away);
}

Float4 look_background(const Look *look)
{
    Color color = look->background.color;
    float alpha = color.alpha / 255.0f;
    return (Float4){color.red / 255.0f * alpha, color.green / 255.0f * alpha, color.blue / 255.0f * alpha, alpha};
}
