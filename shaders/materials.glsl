// Which materials lie at a place in the world, and their colour there, in the lane dialect. Pictures and live views run
// this for each pixel, and exports for each vertex. Follows noise.glsl, and reads `land`.

// The noise that breaks up the materials' edges and mottles their colours.
struct GroundPattern {
    Real patches, grain;
    Real y; // In the world, modulo 40960.
    Real height;
    Real above_water; // In cells.
    Real footprint;   // A pixel's width there.
};

// They add up to 1.
struct MaterialWeights {
    Real rock, soil, grass, forest, sand, snow;
};

// The pattern has three octaves, each of which the one before displaces. Each fits a whole number of times in 4096
// cells across and 40960 up, so `p` is needed only modulo those. `size` is a lattice's spacing in the world.
//
// Sliding the noise sideways with height keeps it from running down cliffs in streaks. Each slide still leaves streaks
// on cliffs that run along it, so the octaves take turns between two at right angles, neither along a box's faces.
LANE_FUNCTION Real straight_octave(Real3 p, float size, Real shift)
{
    return noise_at((p.x + p.y * 0.8f) * (1.0f / size) + shift, (p.z - p.y * 0.6f) * (1.0f / size) + shift,
                    to_uint(4096.0f / size) - 1u).x;
}

LANE_FUNCTION Real turned_octave(Real3 p, float size, Real shift)
{
    return noise_at((p.x + p.z + p.y * 1.3f) * (1.0f / size) + shift, (p.x - p.z) * (1.0f / size) + shift,
                    to_uint(4096.0f / size) - 1u).x;
}

LANE_FUNCTION Real broad_octave(Real3 p)
{
    return straight_octave(p, 64.0f, real(0.0f));
}

LANE_FUNCTION Real middle_octave(Real3 p, Real broad, Real footprint)
{
    return turned_octave(p, 16.0f, broad) * resolved(16.0f, footprint);
}

// `above_low` is in cells above `land.low`.
LANE_FUNCTION GroundPattern pattern_at(Real3 p, Real broad, Real middle, Real above_low, Real footprint)
{
    GroundPattern pattern;
    pattern.patches = broad * 0.7f + middle * 0.45f;
    pattern.grain = straight_octave(p, 4.0f, middle) * resolved(4.0f, footprint) * 0.6f;
    pattern.y = p.y;
    pattern.height = above_low * land.height_per_cell + pattern.patches * 0.07f + pattern.grain * 0.012f;
    pattern.above_water = above_low - (land.water_level - land.low);
    pattern.footprint = footprint;
    return pattern;
}

// Woods grow where this is above 0: at middling heights and on slopes, but not by cliffs, snow or water.
LANE_FUNCTION Real shelter_at(GroundPattern pattern, Real upward)
{
    return 0.12f - real_abs(pattern.height - 0.3f) * 0.7f + (0.85f - upward) * 0.3f + pattern.patches * 0.45f -
           ramp(land.rock_slope + 0.14f, -0.14f, upward) * 0.35f - ramp(land.snow_line - 0.15f, 0.2f, pattern.height) * 0.5f -
           ramp(5.0f, -4.0f, pattern.above_water) * 0.6f;
}

// Each material takes its share of what those before it have left. `upward` is the normal's y.
LANE_FUNCTION MaterialWeights materials_at(GroundPattern pattern, Real upward)
{
    Real height = pattern.height, level = upward + pattern.patches * 0.04f + pattern.grain * 0.06f;
    Real shore = ramp(1.5f, -0.4f, pattern.above_water - pattern.patches * 1.1f - pattern.grain * 0.5f);

    MaterialWeights weights;
    weights.snow = ramp(land.snow_line, 0.02f, height + (level - 0.8f) * 0.4f) * ramp(0.58f, 0.025f, level);
    Real rest = 1.0f - weights.snow;
    weights.rock = rest * (1.0f - ramp(land.rock_slope + 0.02f, 0.03f, level - shore * 0.15f));
    rest -= weights.rock;
    weights.forest = rest * ramp(0.0f, 0.12f, shelter_at(pattern, upward) + pattern.grain * 0.14f);
    rest -= weights.forest;
    weights.sand = rest * real_max(ramp(land.sand_line, 0.4f, height), shore);
    rest -= weights.sand;
    weights.soil = rest * ramp(land.soil_line, 0.4f, height + pattern.grain * 0.1f);
    weights.grass = rest - weights.soil;
    return weights;
}

LANE_FUNCTION Real total_weight(MaterialWeights weights)
{
    return weights.rock + weights.soil + weights.grass + weights.forest + weights.sand + weights.snow;
}

// Lays what brushes have painted over the natural materials. The grain frays the paint's edge.
LANE_FUNCTION MaterialWeights with_paint(MaterialWeights natural, MaterialWeights paint, GroundPattern pattern)
{
    Real painted = total_weight(paint);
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

// Smooth waves of period 1, from -1 to 1.
LANE_FUNCTION Real wave(Real x)
{
    Real t = real_abs(x - real_floor(x) - 0.5f);
    return t * t * (24.0f - 32.0f * t) - 1.0f;
}

// The height of a place among the beds of rock, which undulate.
LANE_FUNCTION Real bed_height(GroundPattern pattern)
{
    return pattern.y + pattern.patches * 1.2f + pattern.grain * 0.2f;
}

LANE_FUNCTION Real3 rock_color(GroundPattern pattern)
{
    Real y = bed_height(pattern);
    Real thick = wave(y * (1761.0f / 40960.0f)), thin = wave(y * (4792.0f / 40960.0f));
    Real thinnest = wave(y * (12698.0f / 40960.0f)) * resolved(2.0f, pattern.footprint);
    Real layers = thick * 0.45f + thin * (0.35f + thinnest * 0.3f) * resolved(5.0f, pattern.footprint);
    Real blotches = pattern.patches * 0.6f + pattern.grain * 0.2f;
    return real3_mix(real3_all(land.dark_rock), real3_all(land.light_rock),
                     0.5f + 0.5f * real_mix(blotches, layers, real(land.strata)));
}

LANE_FUNCTION Real3 grass_color(GroundPattern pattern)
{
    Real dryness = ramp(0.0f, 0.45f, pattern.height + pattern.grain * 0.2f - pattern.patches * 0.2f);
    return real3_mix(real3_all(land.low_grass), real3_all(land.high_grass), dryness);
}

LANE_FUNCTION Real3 ground_color(GroundPattern pattern, MaterialWeights weights)
{
    Real3 color = real3_scale(rock_color(pattern), weights.rock);
    color = real3_add_scaled(color, real3_all(land.soil), weights.soil);
    color = real3_add_scaled(color, grass_color(pattern), weights.grass);
    color = real3_add_scaled(color, real3_all(land.forest), weights.forest);
    color = real3_add_scaled(color, real3_all(land.sand), weights.sand);
    color = real3_scale(color, 1.0f + pattern.grain * (0.1f + weights.forest * 0.15f));
    return real3_add_scaled(color, real3_all(land.snow), weights.snow);
}

// A cap and the surface's back are cuts through the ground. They count as upright, and so as rock, and are darker.
LANE_FUNCTION Real3 cut_color(Real3 rock)
{
    return real3_scale(real3_mix(rock, real3_all(land.dark_rock), real(0.3f)), real(0.6f));
}
