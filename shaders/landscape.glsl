// Land under sun and sky. Follows atmosphere.glsl and materials.glsl.

// The eye in the world, with x and z modulo 4096 and y measured from the height of the look's `anchor`.
uniform vec3 u_place;
uniform float u_anchor_height; // That height, modulo 40960.
uniform vec2 u_heights;        // The height above the anchor where the colours start, and 1 over their range.
uniform float u_haze;          // 1 over the distance at which the land has faded away.
uniform vec4 u_clip;           // The low x and z, then the high x and z, of the window; relative to the eye.

Real3 to_lanes(vec3 v)
{
    return real3(v.x, v.y, v.z);
}

vec3 light_on(vec3 normal, vec3 direction, vec2 hidden)
{
    float sun = max(dot(normal, u_sun), 0.0) * (1.0 - hidden.x);
    float open = 1.0 - hidden.y * 0.7;
    float bounce = 0.075 - 0.045 * normal.y - 0.04 * dot(normal.xz, u_sun.xz);
    float lamp = max(-dot(normal, direction), 0.0) * (u_effects.y + 0.3 * hidden.y * hidden.y); // So that caves show.
    return u_sunlight * (sun + (bounce + lamp) * open) + u_skylight * ((0.62 + 0.38 * normal.y) * open);
}

// A cap faces exactly along x or z, out of the window. It lies on the whole cell at or below a side that has scrolled.
bool is_cap(vec3 position, vec3 normal)
{
    vec4 inside = vec4(position.xz - u_clip.xy, u_clip.zw - position.xz), outward = vec4(-normal.xz, normal.xz);
    return dot(step(abs(inside), vec4(1.3)), step(0.999999, outward)) > 0.0;
}

struct Ground {
    vec3 albedo;
    vec3 bumps; // To add to the normal.
};

// All but the light, which the JavaScript client leaves to three.js. `place` is in the space of u_place.
Ground ground_at(vec3 place, float distance, float upward, MaterialWeights paint, bool cut)
{
    GroundColors colors =
        GroundColors(to_lanes(u_dark_rock), to_lanes(u_light_rock), to_lanes(u_soil), to_lanes(u_low_grass),
                     to_lanes(u_high_grass), to_lanes(u_forest), to_lanes(u_sand), to_lanes(u_snow), u_effects.x);
    Climate climate = Climate(u_climate.x, u_climate.y, u_climate.z, u_climate.w);

    Real3 p = real3(place.x, place.y + u_anchor_height, place.z);
    float broad = broad_octave(p), height = (place.y - u_heights.x) * u_heights.y;
    GroundPattern pattern = pattern_at(p, broad, middle_octave(p, broad, distance), height, distance);
    MaterialWeights weights = materials_at(climate, pattern, cut ? 0.0 : upward);
    if (!cut)
        weights = with_paint(weights, paint, pattern);
    Real3 ground = ground_color(colors, pattern, weights), dark = cut_color(colors, ground);
    vec3 albedo = cut ? vec3(dark.x, dark.y, dark.z) : vec3(ground.x, ground.y, ground.z);
    vec3 bumps = vec3(pattern.slope_x, 0.3 * pattern.slope_z, pattern.slope_z) * (cut ? 0.02 : bumpiness(weights));
    return Ground(albedo, bumps);
}

// `position` is from the eye. `hidden` is how much of the sun and of the sky other land hides.
vec4 landscape_at(vec3 position, vec3 normal, vec2 hidden, MaterialWeights paint, bool front)
{
    float distance = length(position);
    vec3 direction = position / distance;
    Ground ground = ground_at(position + u_place, distance, normal.y, paint, !front || is_cap(position, normal));
    vec3 color = ground.albedo * light_on((front ? normal : normal * -0.5) + ground.bumps, direction, hidden);

    float far = min(distance * u_haze, 1.0);
    return tone_map(mix(color, sky_color(direction), far * (0.22 + far * (1.78 - far))));
}
