// A landscape's palette, and the sky's light, which the haze shares so that distant land fades into exactly what lies
// behind it. Colours are squared sRGB, as in studio.glsl.

precision highp float;
precision highp int;

#ifndef CONSTANT_PALETTE
uniform vec3 u_sun; // Toward the sun.
uniform vec3 u_sunlight, u_skylight, u_zenith, u_horizon, u_nadir, u_cloud;
uniform vec3 u_dark_rock, u_light_rock, u_soil, u_low_grass, u_high_grass, u_forest, u_sand, u_snow;
uniform vec4 u_climate; // A Climate, as in materials.glsl.
uniform vec2 u_effects; // How strongly rock is layered, and the strength of a lamp at the eye.
#endif

vec3 sky_color(vec3 direction)
{
    float away = 1.0 - abs(direction.y);
    away *= away;
    vec3 color = direction.y > 0.0 ? mix(u_zenith, u_horizon, away * away * away) : mix(u_nadir, u_horizon, away);
    float glow = max(dot(direction, u_sun), 0.0);
    glow *= glow;
    return color + u_sunlight * (glow * glow * 0.16);
}

// Rolls bright light off toward white instead of clipping it, and returns sRGB.
vec4 tone_map(vec3 light)
{
    vec3 held = min(light, 1.5);
    return vec4(sqrt(held - held * held * held * (4.0 / 27.0)), 1.0);
}
