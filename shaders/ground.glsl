// The ground as a pixel sees it, all but the light: the materials, with relief down to the size of that pixel, and
// what grows and lies on them. In the lane dialect. Follows materials.glsl and scatter.glsl.

// Octaves of solid noise, summed in the several ways that the materials need.
struct Relief {
    Real coarse, fine; // From about -1 to 1. The fine octaves are smaller than a cell.
    Real3 swell, grit; // Their slopes.
    Real3 facets;      // Slopes that jump from one plane to the next, as on broken rock.
    Real joints;       // From 0 to 1 in the cracks between those.
};

// A turn that triples the length. Its numbers are whole, so each octave repeats where the first does.
LANE_FUNCTION Real3 next_octave(Real3 p)
{
    return real3(p.x + 2.0f * (p.y + p.z), p.y + 2.0f * (p.x - p.z), 2.0f * (p.y - p.x) - p.z);
}

LANE_FUNCTION Real wrap_lattice(Real x)
{
    return x - real_floor(x * (1.0f / 256.0f)) * 256.0f;
}

LANE_FUNCTION Relief relief_at(Real3 p, Real footprint)
{
    Real zero = real(0.0f), one = real(1.0f);
    Relief relief;
    relief.coarse = relief.fine = relief.joints = zero;
    relief.swell = relief.grit = relief.facets = real3(zero, zero, zero);

    // The world's axes in the lattice's space, at unit length.
    Real3 east = real3(one, zero, zero), up = real3(zero, one, zero), south = real3(zero, zero, one);
    p = real3_scale(p, real(1.0f / 16.0f));
    float size = 16.0f;
    for (int octave = 1; octave < 7; octave++) {
        size *= 1.0f / 3.0f;
        Real share = resolved(size, footprint);
        if (!mask_any(is_less(0.0f, share)))
            break;
        p = next_octave(p);
        p = real3(wrap_lattice(p.x), wrap_lattice(p.y), wrap_lattice(p.z));
        east = real3_scale(next_octave(east), real(1.0f / 3.0f));
        up = real3_scale(next_octave(up), real(1.0f / 3.0f));
        south = real3_scale(next_octave(south), real(1.0f / 3.0f));

        // The octave before bends this one's lattice, whose rows would otherwise show.
        Real bend = (relief.coarse + relief.fine) * 0.5f;
        SolidNoise noise = solid_noise_at(real3(p.x + bend, p.y - bend, p.z + bend));
        Real3 slope = real3(real3_dot(noise.slope, east), real3_dot(noise.slope, up), real3_dot(noise.slope, south));
        if (size > 1.0f) {
            relief.coarse += noise.value * share * 0.7f;
            relief.swell = real3_add_scaled(relief.swell, slope, share);
        } else {
            relief.fine += noise.value * share * 0.55f;
            relief.grit = real3_add_scaled(relief.grit, slope, share * 0.7f);
        }

        // An edge is a pixel or so wide.
        Real sharpness = real_min(size * 0.25f / footprint, real(40.0f));
        Real side = real_clamp(noise.value * sharpness * 2.0f, -1.0f, 1.0f);
        Real3 plane = real3(real_clamp(slope.x * sharpness, -1.0f, 1.0f), real_clamp(slope.y * sharpness, -1.0f, 1.0f),
                            real_clamp(slope.z * sharpness, -1.0f, 1.0f));
        Real weight = share * (size > 0.3f ? 1.0f : 0.45f);
        relief.facets = real3_add_scaled(relief.facets, real3_add_scaled(real3_scale(plane, real(0.3f)), slope, side * 0.55f), weight);
        relief.joints += (1.0f - real_abs(side)) * weight * ramp(0.1f, 0.9f, slope.y + slope.x * 0.5f);
    }
    relief.joints = real_min(relief.joints, one);
    return relief;
}

struct Ground {
    Real3 albedo;
    Real3 normal;
    Real sunlit, open; // What the things on it leave of the sun, and of the sky.
    Real gloss;
};

// Beds of rock stand out as ledges. Returns how far they tilt the normal upward.
LANE_FUNCTION Real ledges(GroundPattern pattern, Relief relief)
{
    Real y = bed_height(pattern) + relief.fine * 0.05f;
    Real3 beds = noise_at(y * 0.8f, pattern.patches * 2.0f, 255u);
    Real3 seams = noise_at(y * 4.0f, relief.coarse, 255u);
    return beds.y * 0.3f * resolved(1.2f, pattern.footprint) + seams.y * 0.2f * resolved(0.25f, pattern.footprint);
}

LANE_FUNCTION Ground bare_ground(GroundPattern pattern, Relief relief, MaterialWeights weights, Real3 normal)
{
    Real earth = weights.soil + weights.grass + weights.forest;
    Real tone = relief.fine * (weights.rock * 0.2f + earth * 0.26f + weights.sand * 0.09f) +
                relief.coarse * weights.forest * 0.3f;
    Real3 tilt = real3_scale(relief.facets, weights.rock * 0.36f + weights.snow * 0.07f);
    tilt = real3_add_scaled(tilt, relief.swell, 0.035f + weights.forest * 0.12f + weights.snow * 0.02f);
    tilt = real3_add_scaled(tilt, relief.grit, 0.05f + earth * 0.09f - weights.snow * 0.02f);
    if (mask_any(is_less(0.0f, weights.rock))) {
        Real ledge = ledges(pattern, relief) * weights.rock * (0.25f + land.strata);
        tilt.y -= ledge;
        tone += ledge * 0.12f;
    }

    Ground ground;
    ground.open = 1.0f - relief.joints * weights.rock * 0.55f;
    ground.sunlit = ground.open;
    ground.albedo = real3_scale(ground_color(pattern, weights), 1.0f + tone);
    ground.normal = real3_normalize(real3_sub(real3_scale(normal, 1.0f + real3_dot(tilt, normal)), tilt));
    ground.gloss = weights.snow * 0.3f + weights.rock * 0.05f;
    return ground;
}

LANE_FUNCTION Scatter scatter_grid(float cosine, float sine, float aspect, float sunk, Real roughness, int cells)
{
    Scatter grid;
    grid.cosine = cosine;
    grid.sine = sine;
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
    Real share = resolved(0.05f, footprint);
    if (!mask_any(is_less(0.0f, share * cover)))
        return ground;
    Scattered blade = scatter(scatter_grid(21.0f, 8.0f, 7.0f, 0.0f, real(0.0f), 7), p, normal, back, cover, nothing_scattered());
    Real3 green = real3_mul(ground.albedo, real3(1.3f + blade.tone * 0.4f, 1.3f + blade.tone * 0.25f, 1.1f + blade.tone * 0.2f));
    blade.normal = real3_add_scaled(blade.normal, normal, real(1.3f));
    ground.open *= 1.0f - 0.4f * share * cover;
    ground.sunlit *= 1.0f - 0.4f * share * cover;
    return covered(ground, blade, green, share, 0.55f);
}

LANE_FUNCTION Ground with_stones(Ground ground, Real3 p, Real3 normal, Real3 back, Real cover, Relief relief,
                                 Real footprint)
{
    Real share = resolved(0.2f, footprint);
    if (!mask_any(is_less(0.0f, share * cover)))
        return ground;
    Scattered stone = scatter(scatter_grid(2.5f, -1.5f, 0.8f, 0.1f, real(0.25f), 3), p, normal, back, cover, nothing_scattered());
    Real3 grey = real3_mix(real3_all(land.dark_rock), real3_all(land.light_rock), 0.65f + stone.tone * 0.35f + relief.fine * 0.3f);
    stone.normal = real3_add_scaled(stone.normal, relief.facets, real(0.3f));
    return covered(ground, stone, grey, share, 0.7f);
}

// Two grids, so that neither's rows show.
LANE_FUNCTION Scattered trees_along(Real3 p, Real3 normal, Real3 back, Real cover, Real roughness, int cells)
{
    Scattered tree = scatter(scatter_grid(0.4375f, 0.125f, 1.25f, -0.3f, roughness, cells), p, normal, back, cover, nothing_scattered());
    return scatter(scatter_grid(0.3125f, -0.5625f, 1.5f, -0.3f, roughness, cells), p, normal, back, cover, tree);
}

LANE_FUNCTION Ground with_trees(Ground ground, Real3 p, Real3 normal, Real3 back, Real cover, Real footprint)
{
    Real share = resolved(2.4f, footprint);
    if (!mask_any(is_less(0.0f, share * cover)))
        return ground;
    Real leafy = resolved(0.3f, footprint);
    Scattered tree = trees_along(p, normal, back, cover, leafy * 0.3f, 5);
    Mask between = mask_and(is_less(tree.rise, 1e-9f), is_less(0.0f, share * cover));
    if (mask_any(between)) {
        Real shadow = real_where(is_less(0.0f, trees_along(p, normal, real3_all(land.sun), cover, real(0.0f), 3).rise), share);
        ground.sunlit *= 1.0f - shadow * 0.85f;
        ground.open *= 1.0f - share * cover * 0.5f;
    }

    Real tone = real(0.0f);
    if (mask_any(is_less(0.0f, tree.rise * leafy))) {
        Relief leaves = relief_at(real3_scale(real3_add_scaled(p, back, tree.rise), real(16.0f)), footprint * 16.0f);
        tone = leaves.coarse * 0.55f + leaves.fine * 0.5f;
        tree.normal = real3_add_scaled(real3_add_scaled(tree.normal, leaves.swell, real(-0.3f)), leaves.grit, real(-0.4f));
    }
    Real3 tint = real3(1.75f + tree.tone * 0.75f, 1.65f + tree.tone * 0.45f, 1.3f + tree.tone * 0.15f);
    Real3 green = real3_scale(real3_mul(real3_all(land.forest), tint), real_max(1.0f + tone, real(0.1f)));
    return covered(ground, tree, green, share, 0.75f);
}

// `place` has x and z modulo 4096, and y from the look's anchor. `back` is the unit vector toward the eye.
LANE_FUNCTION Ground ground_at(Real3 place, Real3 normal, Real3 back, Real footprint, MaterialWeights paint, Mask cut,
                               Real open)
{
    // A pixel covers a strip of ground that is seen at a slant; what stands on that ground is not foreshortened.
    Real slanted = footprint / real_sqrt(real_sqrt(real_max(real_abs(real3_dot(normal, back)), real(0.02f))));
    Real3 p = real3(place.x, place.y + land.anchor_height, place.z);
    Real broad = broad_octave(p), upward = real_where(mask_not(cut), normal.y);
    GroundPattern smooth_pattern = pattern_at(p, broad, middle_octave(p, broad, slanted), place.y - land.low, slanted);
    Relief relief = relief_at(p, slanted);
    GroundPattern pattern = smooth_pattern;
    pattern.grain += relief.coarse * 0.45f + relief.fine * 0.4f;

    MaterialWeights weights = materials_at(pattern, upward);
    Real painted = real_where(mask_not(cut), total_weight(paint));
    if (mask_any(is_less(0.0f, painted)))
        weights = with_paint(weights, paint, pattern);
    Ground ground = bare_ground(pattern, relief, weights, normal);
    if (mask_any(cut)) {
        ground.albedo = real3_select(cut, cut_color(ground.albedo), ground.albedo);
        ground.normal = real3_select(cut, real3_mix(normal, ground.normal, real(0.4f)), ground.normal);
    }

    Real gentle = ramp(land.rock_slope, 0.16f, upward), dry = ramp(0.0f, 1.0f, pattern.above_water);
    Real woods = ramp(-0.1f, 0.3f, shelter_at(smooth_pattern, upward)) * gentle * (1.0f - weights.snow);
    Real stony = (weights.soil * 0.1f + weights.sand * 0.04f + 0.02f) * ramp(0.5f, 0.3f, upward) * (1.0f - weights.snow);
    ground = with_grass(ground, p, normal, back, (weights.grass + weights.forest * 0.6f + weights.soil * 0.5f) * dry, footprint);
    ground = with_stones(ground, p, normal, back, stony * (1.0f + 2.0f * pattern.patches), relief, footprint);
    return with_trees(ground, p, normal, back, real_mix(woods, paint.forest, real_min(painted, real(1.0f))) * dry * ramp(0.2f, 0.3f, open), footprint);
}
