// A landscape's palette, and the sky's light, which the haze shares so that distant land fades into exactly what lies
// behind it. Colours are squared sRGB, as in studio.glsl.

precision highp float;
precision highp int;

#ifndef CONSTANT_PALETTE
uniform vec3 u_sun; // Toward the sun.
uniform vec3 u_sunlight, u_skylight, u_zenith, u_horizon, u_nadir, u_cloud;
uniform vec3 u_lowland, u_midland, u_upland, u_woods, u_dark_rock, u_light_rock, u_summit;
uniform vec4 u_cover; // The upward part of the normal where rock starts, the height where the summit's colour starts,
                      // how strongly rock is layered, and the strength of a lamp at the eye.
#endif

// Value noise from -1 to 1, then its slope along each axis. It repeats after `period`, a power of two.
vec3 noise(vec2 p, int period)
{
    vec2 cell = floor(p), t = p - cell;
    uvec4 lattice = uvec4((ivec2(cell).xyxy + ivec4(0, 0, 1, 1)) & (period - 1)) * uvec2(0x9e3779b1u, 0x85ebca6bu).xyxy;
    uvec4 hashes = lattice.xzxz ^ lattice.yyww;
    vec4 corners = vec4(ivec4((hashes ^ hashes >> 15) * 0x2c1b3c6du)) * (1.0 / 2147483648.0);
    vec2 share = t * t * (3.0 - 2.0 * t), steps = corners.yw - corners.xz, rows = corners.xz + steps * share.x;
    vec2 slope = vec2(mix(steps.x, steps.y, share.y), rows.y - rows.x) * 6.0 * t * (1.0 - t);
    return vec3(mix(rows.x, rows.y, share.y), slope);
}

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
