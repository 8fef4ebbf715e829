// The ground's relief, down to the size of a pixel, in the lane dialect. Follows materials.glsl.

// A turn that triples the length. Its numbers are whole, so each octave repeats where the first does.
LANE_FUNCTION Real3 next_octave(Real3 p)
{
    return real3(p.x + 2.0f * (p.y + p.z), p.y + 2.0f * (p.x - p.z), 2.0f * (p.y - p.x) - p.z);
}

// Keeps a float's precision for the fraction.
LANE_FUNCTION Real3 wrapped_to_lattice(Real3 p)
{
    Real3 periods = real3(real_floor(p.x * (1.0f / 256.0f)), real_floor(p.y * (1.0f / 256.0f)),
                          real_floor(p.z * (1.0f / 256.0f)));
    return real3_add_scaled(p, periods, real(-256.0f));
}

// Octaves of solid noise, summed in the several ways that the materials need.
struct Relief {
    Real coarse, fine; // From about -1 to 1. The fine octaves are smaller than a cell.
    Real3 swell, grit; // Their slopes.
    Real3 creases;     // Slopes that turn over at sharp crests, as the wind leaves them.
};

LANE_FUNCTION Relief relief_at(Real3 p, Real footprint)
{
    Real zero = real(0.0f), one = real(1.0f);
    Relief relief;
    relief.coarse = relief.fine = zero;
    relief.swell = relief.grit = relief.creases = real3(zero, zero, zero);

    // The world's axes in the lattice's space, at unit length.
    Real3 east = real3(one, zero, zero), up = real3(zero, one, zero), south = real3(zero, zero, one);
    p = real3_scale(p, real(1.0f / 16.0f));
    float size = 16.0f;
    for (int octave = 0; octave < 8 && mask_any(is_less(0.0f, resolved(size, footprint))); octave++) {
        // The first stands in for the shapes that distant levels of detail have lost.
        Real share = resolved(size, footprint) * (octave == 0 ? ramp(1.0f, 2.0f, footprint) * 1.5f : one);
        if (mask_any(is_less(0.0f, share))) {
            SolidNoise noise = solid_noise_at(p);
            Real3 slope = real3(real3_dot(noise.slope, east), real3_dot(noise.slope, up), real3_dot(noise.slope, south));
            if (size > 1.0f) {
                relief.coarse += noise.value * share * 0.7f;
                relief.swell = real3_add_scaled(relief.swell, slope, share);
            } else {
                relief.fine += noise.value * share * 0.55f;
                relief.grit = real3_add_scaled(relief.grit, slope, share * 0.7f);
            }
            Real side = real_clamp(noise.value * real_min(size * 0.5f / footprint, real(8.0f)), -1.0f, 1.0f);
            relief.creases = real3_add_scaled(relief.creases, slope, side * share * (size > 0.1f ? 1.0f : 0.3f));
        }
        p = wrapped_to_lattice(next_octave(p));
        east = real3_scale(next_octave(east), real(1.0f / 3.0f));
        up = real3_scale(next_octave(up), real(1.0f / 3.0f));
        south = real3_scale(next_octave(south), real(1.0f / 3.0f));
        size *= 1.0f / 3.0f;
    }
    return relief;
}

// How a material's surface departs from the mesh's.
struct Bumps {
    Real3 tilt; // The slope of its height.
    Real tone;  // To add to the brightness, as a share.
    Real cracks;
};

// Rock breaks into blocks at three scales, flatter the more it is layered. Harder beds stand out as ledges, and rain
// leaves streaks.
LANE_FUNCTION Bumps rock_bumps(Real3 p, GroundPattern pattern, Relief relief)
{
    Real footprint = pattern.footprint, bed = bed_height(pattern);
    Bumps bumps;
    bumps.tilt = real3_add_scaled(real3_scale(relief.creases, real(0.13f)), relief.grit, real(0.16f));
    bumps.tone = relief.coarse * 0.1f + relief.fine * 0.24f;
    bumps.cracks = real(0.0f);

    Real ragged = relief.coarse * 0.5f + relief.fine * 0.1f;
    float flatness = land.strata > 0.6f ? 2.0f : land.strata > 0.3f ? 1.0f : 0.5f, size = 4.0f;
    Real3 q = real3((p.x + p.z * 0.5f + ragged) * 0.25f, (bed + relief.fine * 0.08f) * (0.25f * flatness), (p.z - p.x * 0.5f - ragged) * 0.25f);
    q.y += (1.0f - flatness * 0.5f) * 0.25f * p.x;
    for (int octave = 0; octave < 3 && mask_any(is_less(0.0f, resolved(size * 0.8f, footprint))); octave++) {
        Voronoi block = voronoi_at(q);
        Real share = resolved(size * 0.8f, footprint) * (1.0f - 0.2f * float_of(octave)), width = footprint * (1.0f / size) + 0.012f;
        Real inside = real_min(block.edge / width, real(1.0f));
        bumps.tilt = real3_add_scaled(bumps.tilt, block.random, share * inside * 0.55f);
        bumps.tilt = real3_add_scaled(bumps.tilt, block.offset, share * ramp(0.14f, -0.14f, block.edge) * -0.35f);
        bumps.tone += (block.random.x + block.random.y) * share * inside * 0.15f;
        bumps.cracks += (1.0f - inside) * share * ramp(-0.2f, 0.7f, block.random.z + relief.coarse) * (0.03f / (width + 0.018f));
        q = wrapped_to_lattice(real3(q.x * 3.0f + q.z, q.y * 3.0f, q.z * 3.0f - q.x));
        size *= 0.32f;
    }

    Real ledge = noise_at(bed * 0.8f, pattern.patches * 2.0f, 255u).y * resolved(1.2f, footprint) * (0.1f + land.strata * 0.3f);
    Real streaks = noise_at((p.x + p.z) * 0.75f + ragged, (p.x - p.z) * 0.75f + p.y * 0.0625f, 255u).x * resolved(1.0f, footprint);
    bumps.tilt.y += ledge;
    bumps.tone += ledge * 0.1f + streaks * 0.14f;
    bumps.cracks = real_min(bumps.cracks, real(1.0f));
    return bumps;
}

// The slope along the wind of ripples in sand and snow.
LANE_FUNCTION Real wind_ripples(Real3 p, Relief relief, Real footprint)
{
    Real phase = p.x * 3.0f + p.z * 2.0f + relief.coarse * 3.0f + relief.fine * 0.5f;
    return wave(phase) * resolved(0.2f, footprint) * ramp(-0.6f, 0.9f, relief.coarse);
}
