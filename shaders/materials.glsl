// Which materials lie at a place in the world, and their colour there, in the lane dialect. Pictures and live views run
// this for each pixel, and exports for each vertex. Follows lanes.glsl and noise.glsl.
//
// Colours are squared sRGB, as in studio.glsl. A height runs from 0 to 1 over the world's usual range.

// Where the materials give way to each other.
struct Climate {
    float rock_slope;                      // Below this upward part of the normal, all is rock.
    float soil_line, sand_line, snow_line; // The heights at which they start.
};

struct GroundColors {
    Real3 dark_rock, light_rock, soil, low_grass, high_grass, forest, sand, snow;
    float strata; // From 0 for blotchy rock to 1 for layered.
};

// The noise that breaks up the materials' edges and mottles their colours.
struct GroundPattern {
    Real patches, grain;
    Real slope_x, slope_z; // Of the grain.
    Real y;                // In the world, modulo 40960.
    Real height;
    float distance; // From the eye.
};

// They add up to 1.
struct MaterialWeights {
    Real rock, soil, grass, forest, sand, snow;
};

LANE_FUNCTION Real ramp(float start, float width, Real x)
{
    return real_clamp((x - start) * (1.0f / width), 0.0f, 1.0f);
}

// What is left of detail that would shimmer from `start` on.
LANE_FUNCTION float detail_left(float start, float width, float distance)
{
    float left = 1.0f - (distance - start) * (1.0f / width);
    return left < 0.0f ? 0.0f : left > 1.0f ? 1.0f : left;
}

LANE_FUNCTION Real3 real3_scale(Real3 v, Real factor)
{
    return real3(v.x * factor, v.y * factor, v.z * factor);
}

LANE_FUNCTION Real3 real3_add_scaled(Real3 sum, Real3 v, Real factor)
{
    return real3(sum.x + v.x * factor, sum.y + v.y * factor, sum.z + v.z * factor);
}

LANE_FUNCTION Real3 real3_mix(Real3 from, Real3 to, Real share)
{
    return real3(real_mix(from.x, to.x, share), real_mix(from.y, to.y, share), real_mix(from.z, to.z, share));
}

// `size` is its lattice's spacing in the world.
LANE_FUNCTION Real3 faded_noise(Real x, Real y, float size, float share)
{
    if (share == 0.0f)
        return real3(real(0.0f), real(0.0f), real(0.0f));
    return real3_scale(noise_at(x, y, to_uint(4096.0f / size) - 1u), real(share));
}

// The pattern has four octaves, each of which the one before displaces. Each fits a whole number of times in 4096 cells
// across and 40960 up, so `p` is needed only modulo those.
//
// Sliding the noise sideways with height keeps it from running down cliffs in streaks. Each slide still leaves streaks
// on cliffs that run along it, so the octaves take turns between two at right angles, neither along a box's faces.
LANE_FUNCTION Real3 straight_octave(Real3 p, float size, Real shift, float share)
{
    return faded_noise((p.x + p.y * 0.8f) * (1.0f / size) + shift, (p.z - p.y * 0.6f) * (1.0f / size) + shift, size, share);
}

LANE_FUNCTION Real3 turned_octave(Real3 p, float size, Real shift, float share)
{
    return faded_noise((p.x + p.z + p.y * 1.3f) * (1.0f / size) + shift, (p.x - p.z) * (1.0f / size) + shift, size, share);
}

LANE_FUNCTION Real broad_octave(Real3 p)
{
    return straight_octave(p, 64.0f, real(0.0f), 1.0f).x;
}

LANE_FUNCTION Real middle_octave(Real3 p, Real broad, float distance)
{
    return turned_octave(p, 16.0f, broad, detail_left(1200.0f, 2800.0f, distance)).x;
}

LANE_FUNCTION GroundPattern pattern_at(Real3 p, Real broad, Real middle, Real height, float distance)
{
    Real3 fine = straight_octave(p, 4.0f, middle, detail_left(400.0f, 1200.0f, distance));
    Real3 finest = turned_octave(p, 2.0f, fine.x * 0.5f, detail_left(150.0f, 500.0f, distance));

    GroundPattern pattern;
    pattern.patches = broad * 0.7f + middle * 0.45f;
    pattern.grain = fine.x * 0.8f + finest.x * 0.7f;
    pattern.slope_x = fine.y * 0.6f + (finest.y + finest.z) * 0.45f;
    pattern.slope_z = fine.z * 0.6f + (finest.y - finest.z) * 0.45f;
    pattern.y = p.y;
    pattern.height = height + pattern.patches * 0.07f + pattern.grain * 0.012f;
    pattern.distance = distance;
    return pattern;
}

// Each material takes its share of what those before it have left. `upward` is the normal's y.
LANE_FUNCTION MaterialWeights materials_at(Climate climate, GroundPattern pattern, Real upward)
{
    Real height = pattern.height, level = upward + pattern.patches * 0.04f + pattern.grain * 0.035f;
    Real shelter = 0.12f - real_abs(height - 0.3f) * 0.7f + (0.85f - upward) * 0.3f;

    MaterialWeights weights;
    weights.snow = ramp(climate.snow_line, 0.03f, height + (level - 0.8f) * 0.4f) * ramp(0.56f, 0.06f, level);
    Real rest = 1.0f - weights.snow;
    weights.rock = rest * (1.0f - ramp(climate.rock_slope, 0.07f, level));
    rest -= weights.rock;
    weights.forest = rest * ramp(0.0f, 0.12f, shelter + pattern.patches * 0.45f + pattern.grain * 0.14f);
    rest -= weights.forest;
    weights.sand = rest * ramp(climate.sand_line, 0.4f, height);
    rest -= weights.sand;
    weights.soil = rest * ramp(climate.soil_line, 0.4f, height);
    weights.grass = rest - weights.soil;
    return weights;
}

// Lays what brushes have painted over the natural materials. The grain frays the paint's edge.
LANE_FUNCTION MaterialWeights with_paint(MaterialWeights natural, MaterialWeights paint, GroundPattern pattern)
{
    Real painted = paint.rock + paint.soil + paint.grass + paint.forest + paint.sand + paint.snow;
    Real cover = ramp(0.3f, 0.4f, painted + real_clamp(pattern.grain * 0.5f, -0.25f, 0.25f));
    Real share = cover / real_clamp(painted, 0.01f, 2.0f), rest = 1.0f - cover;

    MaterialWeights weights;
    weights.rock = natural.rock * rest + paint.rock * share;
    weights.soil = natural.soil * rest + paint.soil * share;
    weights.grass = natural.grass * rest + paint.grass * share;
    weights.forest = natural.forest * rest + paint.forest * share;
    weights.sand = natural.sand * rest + paint.sand * share;
    weights.snow = natural.snow * rest + paint.snow * share;
    return weights;
}

// How strongly the grain shows, in the colour and as bumps.
LANE_FUNCTION Real bumpiness(MaterialWeights weights)
{
    return 0.04f + weights.rock * 0.09f + weights.forest * 0.18f - weights.snow * 0.02f;
}

// Smooth waves of period 1, from -1 to 1.
LANE_FUNCTION Real wave(Real x)
{
    Real t = real_abs(x - real_floor(x) - 0.5f);
    return t * t * (24.0f - 32.0f * t) - 1.0f;
}

LANE_FUNCTION Real3 rock_color(GroundColors colors, GroundPattern pattern)
{
    Real y = pattern.y + pattern.patches * 1.2f + pattern.grain * 0.3f;
    Real thick = wave(y * (1761.0f / 40960.0f)), thin = wave(y * (4792.0f / 40960.0f));
    Real thinnest = wave(y * (12698.0f / 40960.0f));
    Real layers = thick * 0.45f + thin * (0.35f + thinnest * 0.3f) * detail_left(400.0f, 1600.0f, pattern.distance);
    Real blotches = pattern.patches * 0.6f + pattern.grain * 0.2f;
    return real3_mix(colors.dark_rock, colors.light_rock, 0.5f + 0.5f * real_mix(blotches, layers, real(colors.strata)));
}

LANE_FUNCTION Real3 ground_color(GroundColors colors, GroundPattern pattern, MaterialWeights weights)
{
    Real3 grass = real3_mix(colors.low_grass, colors.high_grass, ramp(0.05f, 0.35f, pattern.height));
    Real3 color = real3_scale(rock_color(colors, pattern), weights.rock);
    color = real3_add_scaled(color, colors.soil, weights.soil);
    color = real3_add_scaled(color, grass, weights.grass);
    color = real3_add_scaled(color, colors.forest, weights.forest);
    color = real3_add_scaled(color, colors.sand, weights.sand);
    color = real3_scale(color, 1.0f + pattern.grain * (0.05f + bumpiness(weights) * 0.6f));
    return real3_add_scaled(color, colors.snow, weights.snow);
}

// A cap and the surface's back are cuts through the ground. They count as upright, and so as rock, and are darker.
LANE_FUNCTION Real3 cut_color(GroundColors colors, Real3 rock)
{
    return real3_scale(real3_mix(rock, colors.dark_rock, real(0.45f)), real(0.5f));
}
