// The ground as a pixel sees it, all but the light: the materials, their relief, and what grows and lies on them. In
// the lane dialect. Follows relief.glsl and scatter.glsl.

struct Ground {
    Real3 albedo;
    Real3 normal;
    Real sunlit, open; // What the things on it leave of the sun, and of the sky.
    Real gloss;
};

LANE_FUNCTION Ground bare_ground(Real3 p, GroundPattern pattern, Relief relief, MaterialWeights weights, Real3 normal)
{
    Real earth = weights.soil + weights.grass + weights.forest;
    Real tone = relief.fine * (earth * 0.3f + weights.sand * 0.1f) + relief.coarse * (weights.forest * 0.3f + earth * 0.08f + weights.sand * 0.07f);
    Real3 tilt = real3_scale(relief.creases, weights.snow * 0.1f + weights.sand * 0.025f + weights.soil * 0.03f);
    tilt = real3_add_scaled(tilt, relief.swell, 0.04f + weights.forest * 0.12f + weights.soil * 0.03f);
    tilt = real3_add_scaled(tilt, relief.grit, 0.035f + earth * 0.11f);
    Real ripples = wind_ripples(p, relief, pattern.footprint) * (weights.sand * 0.16f + weights.snow * 0.06f);
    tilt = real3(tilt.x + ripples, tilt.y, tilt.z + ripples * 0.67f);

    Ground ground;
    ground.open = real(1.0f);
    if (mask_any(is_less(0.0f, weights.rock))) {
        Bumps rock = rock_bumps(p, pattern, relief);
        tilt = real3_add_scaled(tilt, rock.tilt, weights.rock);
        tone += rock.tone * weights.rock;
        ground.open -= rock.cracks * weights.rock * 0.7f;
    }
    ground.sunlit = ground.open;
    ground.open *= real_clamp(1.0f - tilt.y * (1.0f - real_abs(normal.y)) * 0.55f, 0.3f, 1.5f); // Ledges shade each other.
    // Grass yellows in patches.
    Real straw = weights.grass * (relief.coarse * 0.1f + relief.fine * 0.16f);
    ground.albedo = real3_mul(ground_color(pattern, weights), real3(1.0f + tone + straw, 1.0f + tone, 1.0f + tone));
    ground.normal = real3_normalize(real3_sub(real3_scale(normal, 1.0f + real3_dot(tilt, normal)), tilt));
    ground.gloss = weights.snow * 0.25f + weights.rock * 0.04f;
    return ground;
}

LANE_FUNCTION Scatter scatter_grid(float cosine, float sine, float radius, Real aspect, float sunk, Real roughness, int cells)
{
    Scatter grid;
    grid.cosine = cosine;
    grid.sine = sine;
    grid.radius = radius;
    grid.aspect = aspect;
    grid.sunk = sunk;
    grid.roughness = roughness;
    grid.cells = cells;
    return grid;
}

// Shows `share` of a thing in front of the ground. Its foot is shaded by its neighbours, by up to `shade`.
LANE_FUNCTION Ground covered(Ground ground, Scattered thing, Real3 albedo, Real share, float shade)
{
    share = real_where(is_less(0.0f, thing.rise), share);
    Real exposed = 1.0f - shade * (1.0f - real_min(thing.crown, real(1.0f)));
    ground.albedo = real3_mix(ground.albedo, albedo, share);
    ground.normal = real3_mix(ground.normal, real3_normalize(thing.normal), share);
    ground.open = real_mix(ground.open, exposed, share);
    ground.sunlit = real_mix(ground.sunlit, exposed, share);
    ground.gloss *= 1.0f - share;
    return ground;
}

LANE_FUNCTION Ground with_grass(Ground ground, Real3 p, Real3 normal, Real3 back, Real cover, Real footprint)
{
    Real share = resolved(0.03f, footprint);
    if (!mask_any(is_less(0.0f, share * cover)))
        return ground;
    Scattered blade = scatter(scatter_grid(29.0f, 12.0f, 0.2f, real(22.0f), 0.0f, real(0.0f), 12), p, normal, back, cover, nothing_scattered());
    Real3 green = real3_mul(ground.albedo, real3(1.15f + blade.tone * 0.35f, 1.25f + blade.tone * 0.25f, 1.05f + blade.tone * 0.2f));
    blade.normal = real3_add_scaled(blade.normal, normal, real(1.3f));
    ground.open *= 1.0f - 0.45f * share * cover;
    ground.sunlit *= 1.0f - 0.45f * share * cover;
    return covered(ground, blade, green, share, 0.55f);
}

LANE_FUNCTION Ground with_stones(Ground ground, Real3 p, Real3 normal, Real3 back, Real cover, Relief relief,
                                 Real footprint)
{
    Real share = resolved(0.2f, footprint);
    if (!mask_any(is_less(0.0f, share * cover)))
        return ground;
    Scattered stone = scatter(scatter_grid(2.5f, -1.5f, 0.45f, real(0.8f), 0.1f, real(0.25f), 3), p, normal, back, cover, nothing_scattered());
    Real3 grey = real3_mix(real3_all(land.dark_rock), real3_all(land.light_rock), 0.65f + stone.tone * 0.35f + relief.fine * 0.3f);
    stone.normal = real3_add_scaled(stone.normal, relief.creases, real(0.2f));
    return covered(ground, stone, grey, share, 0.7f);
}

// Two grids, so that neither's rows show.
LANE_FUNCTION Scattered trees_along(Real3 p, Real3 normal, Real3 back, Real cover, Real stature, Real roughness, int cells)
{
    Scattered tree = nothing_scattered();
    for (int grid = 0; grid < 2; grid++)
        tree = scatter(scatter_grid(grid == 0 ? 0.4375f : 0.3125f, grid == 0 ? 0.125f : -0.5625f, 0.48f, stature * (1.2f + 0.3f * float_of(grid)),
                                    -0.3f, roughness, cells), p, normal, back, cover, tree);
    return tree;
}

// A crown is made of boughs, and those of leaves.
LANE_FUNCTION Bumps foliage_at(Real3 p, Real footprint)
{
    Bumps foliage;
    foliage.tone = foliage.cracks = real(0.0f);
    foliage.tilt = real3(real(0.0f), real(0.0f), real(0.0f));
    float size = 1.0f / 3.0f;
    p = wrapped_to_lattice(next_octave(p));
    for (int octave = 0; octave < 3 && mask_any(is_less(0.0f, resolved(size, footprint))); octave++) {
        Voronoi clump = voronoi_at(p);
        Real share = resolved(size, footprint);
        foliage.tilt = real3_add_scaled(foliage.tilt, clump.random, share * (0.15f + 0.2f * float_of(octave)));
        foliage.tone += clump.random.x * share * 0.2f;
        foliage.cracks += (real3_dot(clump.offset, clump.offset) - 0.25f) * share * 1.3f;
        p = wrapped_to_lattice(next_octave(p));
        size *= 1.0f / 3.0f;
    }
    foliage.cracks = real_clamp(foliage.cracks, -0.4f, 0.9f);
    return foliage;
}

// Near the eye they sink to shrubs, since the tangent plane is no guide to what stands as high as the eye itself.
LANE_FUNCTION Ground with_trees(Ground ground, Real3 p, Real3 normal, Real3 back, Real cover, Real distance, Real footprint)
{
    Real share = resolved(2.2f, footprint);
    if (!mask_any(is_less(0.0f, share * cover)))
        return ground;
    Real leafy = resolved(1.0f / 3.0f, footprint), stature = 0.35f + 0.65f * smooth_ramp(0.0f, 70.0f, distance);
    Scattered tree = trees_along(p, normal, back, cover, stature, leafy * 0.3f, 5);
    if (mask_any(mask_and(is_less(tree.rise, 1e-9f), is_less(0.0f, share * cover)))) {
        Scattered caster = trees_along(p, normal, real3_all(land.sun), cover, stature, leafy * 0.3f, 3);
        ground.sunlit *= 1.0f - real_where(is_less(0.0f, caster.rise), share) * 0.75f;
        ground.open *= 1.0f - share * cover * 0.4f;
    }

    Real brightness = real(1.0f);
    if (mask_any(is_less(0.0f, tree.rise * leafy))) {
        Bumps foliage = foliage_at(real3_add_scaled(p, back, tree.rise), footprint);
        brightness = (1.0f + foliage.tone) * (1.0f - foliage.cracks);
        tree.normal = real3_add(real3_normalize(tree.normal), foliage.tilt);
    }
    Real3 tint = real3(1.6f + tree.tone * 0.6f, 1.5f + tree.tone * 0.35f, 1.35f + tree.tone * 0.1f);
    return covered(ground, tree, real3_scale(real3_mul(real3_all(land.forest), tint), brightness), share, 0.65f);
}

// Nothing grows where the sky is hidden.
LANE_FUNCTION MaterialWeights in_the_dark(MaterialWeights weights, Real daylight)
{
    weights.soil += (weights.grass + weights.forest) * (1.0f - daylight);
    weights.grass *= daylight;
    weights.forest *= daylight;
    return weights;
}

// `place` has x and z modulo 4096, and y from the look's anchor. `back` is the unit vector toward the eye, `footprint`
// a pixel's width, and `open` how much of the sky is in sight.
LANE_FUNCTION Ground ground_at(Real3 place, Real3 normal, Real3 back, Real distance, Real footprint,
                               MaterialWeights paint, Mask cut, Real open)
{
    // A pixel covers a strip of ground that is seen at a slant; what stands on that ground is not foreshortened.
    Real slanted = footprint / real_sqrt(real_sqrt(real_max(real_abs(real3_dot(normal, back)), real(0.02f))));
    Real3 p = real3(place.x, place.y + land.anchor_height, place.z);
    Real broad = broad_octave(p), upward = real_where(mask_not(cut), normal.y);
    GroundPattern smooth_pattern = pattern_at(p, broad, middle_octave(p, broad, slanted), place.y - land.low, slanted);
    Relief relief = relief_at(p, slanted);
    GroundPattern pattern = smooth_pattern;
    pattern.grain += relief.coarse * 0.55f + relief.fine * 0.45f;

    Real fraying = (relief.swell.y * 0.03f + relief.grit.y * 0.06f) * ramp(0.95f, -0.2f, upward); // Ledges hold snow and grass.
    Real daylight = ramp(0.2f, 0.15f, open + pattern.grain * 0.1f), painted = real_where(mask_not(cut), total_weight(paint));
    MaterialWeights weights = in_the_dark(materials_at(pattern, upward + real_where(mask_not(cut), fraying)), daylight);
    if (mask_any(is_less(0.0f, painted)))
        weights = with_paint(weights, paint, pattern);
    Ground ground = bare_ground(p, pattern, relief, weights, normal);
    if (mask_any(cut)) {
        ground.albedo = real3_select(cut, cut_color(ground.albedo), ground.albedo);
        ground.normal = real3_select(cut, real3_mix(normal, ground.normal, real(0.4f)), ground.normal);
    }

    Real gentle = ramp(land.rock_slope, 0.16f, upward) * (1.0f - weights.snow), dry = ramp(0.0f, 1.0f, pattern.above_water);
    Real scrub = ramp(-0.2f, 0.8f, -smooth_pattern.patches) * (weights.sand + weights.soil) * ramp(3.0f, 3.0f, pattern.above_water) * 0.13f;
    Real woods = real_max(ramp(-0.1f, 0.3f, shelter_at(smooth_pattern, upward)) * 0.85f, scrub) * gentle * ramp(0.35f, 0.3f, open);
    Real stony = (weights.soil * 0.12f + weights.sand * 0.03f + 0.015f) * gentle * (1.0f + 2.0f * pattern.patches);
    Real3 wind = real3(relief.swell.x * 0.25f, real(0.0f), relief.swell.z * 0.25f); // Which leans the blades.
    Real grassy = (0.8f + relief.fine * 0.4f) * (weights.grass + weights.forest * 0.6f + weights.soil * 0.4f * daylight) * dry;
    ground = with_grass(ground, p, normal, real3_add_scaled(back, wind, real3_dot(back, normal)), grassy, footprint);
    ground = with_stones(ground, p, normal, back, stony * ramp(-0.5f, 0.5f, pattern.above_water), relief, footprint);
    Real bend = smooth_pattern.patches * 4.0f + smooth_pattern.grain * 0.5f; // Of the rows in which trees would stand.
    return with_trees(ground, real3(p.x + bend, p.y, p.z - bend), normal, back, real_mix(woods, paint.forest, real_min(painted, real(1.0f))) * dry, distance, footprint);
}
