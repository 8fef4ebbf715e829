// Land, coloured by height and slope, under sun and sky. Follows air.glsl.

uniform vec3 u_place;   // The eye in the world, with x and z modulo 4096.
uniform vec4 u_clip;    // The low x and z, then the high x and z, of what is shown; relative to the eye.
uniform vec2 u_heights; // The height where the colours start, and 1 over their range.
uniform float u_haze;   // 1 over the distance at which the land has faded away.

in vec3 v_position;
in vec3 v_normal;
in vec3 v_color; // How much of the sun (r) and of the sky (g) other land hides.
out vec4 pixel;

// Smooth waves of period 1, from -1 to 1.
vec3 waves(vec3 x)
{
    vec3 t = abs(fract(x) - 0.5);
    return t * t * (24.0 - 32.0 * t) - 1.0;
}

float ramp(float start, float width, float x)
{
    return clamp((x - start) * (1.0 / width), 0.0, 1.0);
}

// Waves that bend each other pass for noise at a fraction of its cost. Each fits a whole number of times in 4096
// cells, so the pattern is fixed to the world. Fine ones fade with distance, before they can shimmer.
struct Pattern {
    float patches, grain;
    vec3 bumps;
};

Pattern pattern_at(vec3 p, float distance)
{
    vec3 broad = waves(p.zxy * (vec3(23.0, 29.0, 61.0) / 4096.0));
    vec3 middle = waves(p.yzx * (vec3(251.0, 127.0, 109.0) / 4096.0) + broad * 0.45 + broad.yzx * 0.3);
    vec3 fine = waves((p + p.zxy) * (vec3(607.0, 709.0, 811.0) / 4096.0) + middle * 0.7 + middle.yzx * 0.45);
    middle *= 1.0 - ramp(800.0, 2400.0, distance);
    fine *= 1.0 - ramp(60.0, 700.0, distance);
    return Pattern((broad.x * broad.y + middle.x * middle.y + middle.z * 0.5) * 0.6, fine.x * fine.y + fine.z * 0.5,
                   fine * fine.yzx);
}

vec3 rock_color(float y, Pattern pattern, float distance)
{
    vec3 beds = waves((y + pattern.patches * 1.2 + pattern.grain * 0.15) * vec3(0.043, 0.117, 0.31));
    float layers = beds.x * 0.45 + (beds.y * 0.35 + beds.z * beds.y * 0.3) * (1.0 - ramp(400.0, 1600.0, distance));
    return mix(u_dark_rock, u_light_rock, 0.5 + 0.5 * mix(pattern.patches * 0.5, layers, u_cover.z));
}

vec3 ground_color(float y, float upward, Pattern pattern, float distance)
{
    float height = (y - u_heights.x) * u_heights.y + pattern.patches * 0.09 + pattern.grain * 0.012;
    vec3 soil = mix(mix(u_lowland, u_midland, ramp(0.05, 0.35, height)), u_upland, ramp(0.4, 0.4, height));
    float level = upward + pattern.patches * 0.04 + pattern.grain * 0.025;
    vec3 color = mix(rock_color(y, pattern, distance), soil, ramp(u_cover.x, 0.1, level));
    color *= 1.0 + pattern.grain * 0.06;
    return mix(color, u_summit, ramp(0.0, 0.03, height - u_cover.y + (level - 0.8) * 0.4) * ramp(0.42, 0.12, level));
}

vec3 light_on(vec3 normal, vec3 direction)
{
    float sun = max(dot(normal, u_sun), 0.0) * (1.0 - v_color.r);
    float open = 1.0 - v_color.g * 0.7;
    float bounce = 0.075 - 0.045 * normal.y - 0.04 * dot(normal.xz, u_sun.xz);
    float lamp = max(-dot(normal, direction), 0.0) * u_cover.w;
    return u_sunlight * (sun + (bounce + lamp) * open) + u_skylight * ((0.62 + 0.38 * normal.y) * open);
}

void main()
{
#ifndef UNCLIPPED
    if (any(lessThan(v_position.xz, u_clip.xy)) || any(greaterThan(v_position.xz, u_clip.zw)))
        discard;
#endif
    float distance = length(v_position);
    vec3 direction = v_position / distance, place = v_position + u_place;
    vec3 normal = normalize(v_normal);
    Pattern pattern = pattern_at(place, distance);

    // From behind, the surface is a sheet of bare rock in shadow.
    vec3 color = ground_color(place.y, gl_FrontFacing ? normal.y : 0.0, pattern, distance);
    vec3 light = light_on(normal + pattern.bumps * 0.07, direction);
    color *= gl_FrontFacing ? light : u_skylight * (0.45 + 0.25 * normal.y) + u_sunlight * 0.04;

    float far = min(distance * u_haze, 1.0);
    pixel = air_expose(mix(color, air_color(direction), far * far * (2.0 - far)));
}
