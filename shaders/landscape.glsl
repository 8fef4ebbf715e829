// Land, coloured by height and slope, under sun and sky. Follows atmosphere.glsl.

// The eye in the world, with x and z modulo 4096 and y measured from the height of the look's `anchor`.
uniform vec3 u_place;
uniform float u_anchor_height; // That height, modulo 40960.
uniform vec2 u_heights;        // The height above the anchor where the colours start, and 1 over their range.
uniform float u_haze;          // 1 over the distance at which the land has faded away.
uniform vec4 u_clip;           // The low x and z, then the high x and z, of the window; relative to the eye.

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

// Each noise fits a whole number of times in 4096 cells across and 40960 up, so the pattern is fixed to the world. The
// fine ones fade with distance, before they can shimmer.
struct Pattern {
    float patches, grain;
    vec3 bumps;
    float height; // In the world, modulo 40960.
};

Pattern pattern_at(vec3 p, float distance)
{
    // Sliding the noise sideways with height keeps it from running down cliffs in streaks. Each slide still leaves
    // streaks on cliffs that run along it, so the two are at right angles, and neither is along a box's faces.
    vec2 straight = p.xz + p.y * vec2(0.8, -0.6), turned = vec2(p.x + p.z, p.x - p.z) + p.y * vec2(1.3, 0.0);
    vec3 broad = noise(straight / 64.0, 64);
    vec3 middle = noise(turned / 16.0 + broad.x, 256) * (1.0 - ramp(1200.0, 2800.0, distance));
    vec3 fine = noise(straight / 4.0 + middle.x, 1024) * (1.0 - ramp(400.0, 1200.0, distance));
    vec3 finest = noise(turned / 2.0 + fine.x * 0.5, 2048) * (1.0 - ramp(150.0, 500.0, distance));
    vec2 slope = fine.yz * 0.6 + vec2(finest.y + finest.z, finest.y - finest.z) * 0.45;
    return Pattern(broad.x * 0.7 + middle.x * 0.45, fine.x * 0.8 + finest.x * 0.7,
                   vec3(slope.x, 0.3 * slope.y, slope.y), p.y);
}

vec3 rock_color(Pattern pattern, float distance)
{
    const vec3 beds_per_cell = vec3(1761.0, 4792.0, 12698.0) / 40960.0;
    vec3 beds = waves((pattern.height + pattern.patches * 1.2 + pattern.grain * 0.3) * beds_per_cell);
    float layers = beds.x * 0.45 + (beds.y * 0.35 + beds.z * beds.y * 0.3) * (1.0 - ramp(400.0, 1600.0, distance));
    float blotches = pattern.patches * 0.6 + pattern.grain * 0.2;
    return mix(u_dark_rock, u_light_rock, 0.5 + 0.5 * mix(blotches, layers, u_cover.z));
}

// The colour, and how rough the ground is.
vec4 ground_at(float y, float upward, Pattern pattern, float distance)
{
    float height = (y - u_heights.x) * u_heights.y + pattern.patches * 0.07 + pattern.grain * 0.012;
    vec3 soil = mix(mix(u_lowland, u_midland, ramp(0.05, 0.35, height)), u_upland, ramp(0.4, 0.4, height));
    float shelter = 0.12 - abs(height - 0.3) * 0.7 + (0.85 - upward) * 0.3;
    float woods = ramp(0.0, 0.12, shelter + pattern.patches * 0.45 + pattern.grain * 0.14);
    vec4 ground = mix(vec4(soil, 0.04), vec4(u_woods, 0.22), woods);

    float level = upward + pattern.patches * 0.04 + pattern.grain * 0.035;
    ground = mix(vec4(rock_color(pattern, distance), 0.13), ground, ramp(u_cover.x, 0.07, level));
    ground.rgb *= 1.0 + pattern.grain * (0.05 + ground.a * 0.6);
    float summit = ramp(0.0, 0.03, height - u_cover.y + (level - 0.8) * 0.4) * ramp(0.56, 0.06, level);
    return mix(ground, vec4(u_summit, 0.02), summit);
}

vec3 light_on(vec3 normal, vec3 direction, vec2 hidden)
{
    float sun = max(dot(normal, u_sun), 0.0) * (1.0 - hidden.x);
    float open = 1.0 - hidden.y * 0.7;
    float bounce = 0.075 - 0.045 * normal.y - 0.04 * dot(normal.xz, u_sun.xz);
    float lamp = max(-dot(normal, direction), 0.0) * (u_cover.w + 0.3 * hidden.y * hidden.y); // So that caves show.
    return u_sunlight * (sun + (bounce + lamp) * open) + u_skylight * ((0.62 + 0.38 * normal.y) * open);
}

// A cap faces exactly along x or z, out of the window. It lies on the whole cell at or below a side that has scrolled.
bool is_cap(vec3 position, vec3 normal)
{
    vec4 inside = vec4(position.xz - u_clip.xy, u_clip.zw - position.xz), outward = vec4(-normal.xz, normal.xz);
    return dot(step(abs(inside), vec4(1.3)), step(0.999999, outward)) > 0.0;
}

// `position` is from the eye. `hidden` is how much of the sun and of the sky other land hides.
vec4 landscape_at(vec3 position, vec3 normal, vec2 hidden, bool front)
{
    float distance = length(position);
    vec3 direction = position / distance, place = position + u_place;
    Pattern pattern = pattern_at(place + vec3(0.0, u_anchor_height, 0.0), distance);

    // A cap and the surface's back are a cut through the rock: dark and smooth.
    bool cut = !front || is_cap(position, normal);
    vec4 ground = ground_at(place.y, cut ? 0.0 : normal.y, pattern, distance);
    ground = cut ? vec4(mix(ground.rgb, u_dark_rock, 0.45) * 0.5, 0.02) : ground;
    normal = front ? normal : normal * -0.5;
    vec3 color = ground.rgb * light_on(normal + pattern.bumps * ground.a, direction, hidden);

    float far = min(distance * u_haze, 1.0);
    return tone_map(mix(color, sky_color(direction), far * (0.22 + far * (1.78 - far))));
}
