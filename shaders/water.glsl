// A level sea, in the lane dialect. It has no geometry: each pixel's ray is tested against it. Follows sky.glsl and
// shadows.glsl. The renderer supplies mirrored_land(), a picture of the land from the eye's mirror image in the water.

// The part of a ray that is in the water, which fills the window up to its level.
struct Immersion {
    Real enter, leave;
    Mask from_above;
};

LANE_FUNCTION Real safe_inverse(Real x)
{
    return 1.0f / real_select(is_less(real_abs(x), 1e-7f), real(1e-7f), x);
}

LANE_FUNCTION Immersion immersion_of(Sight sight, Real distance)
{
    Real per_x = safe_inverse(sight.direction.x), per_z = safe_inverse(sight.direction.z);
    Real west = (u_clip.x - sight.start.x) * per_x, east = (u_clip.z - sight.start.x) * per_x;
    Real north = (u_clip.y - sight.start.z) * per_z, south = (u_clip.w - sight.start.z) * per_z;
    Real side = real_max(real_max(real_min(west, east), real_min(north, south)), real(0.0f));
    Real top = (land.water_level - u_place.y - sight.start.y) * safe_inverse(sight.direction.y);
    Mask sinks = is_less(sight.direction.y, -1e-7f);

    Immersion immersion;
    immersion.from_above = mask_and(sinks, is_less(side, top));
    immersion.enter = real_select(immersion.from_above, top, side);
    immersion.leave = real_select(sinks, distance, real_min(top, distance));
    immersion.leave = real_where(is_less(immersion.enter, real_min(real_max(west, east), real_max(north, south))), immersion.leave);
    return immersion;
}

// The height of the ripples, then their slope along x and z.
LANE_FUNCTION Real3 ripples_at(Real x, Real z, Real footprint)
{
    Real3 sum = real3(real(0.0f), real(0.0f), real(0.0f));
    float size = 8.0f;
    for (int octave = 0; octave < 4 && mask_any(is_less(footprint, size * 0.35f)); octave++) {
        // Crests run across a wind that veers from one octave to the next.
        float veer = octave % 2 == 0 ? 1.0f : -1.0f;
        Real3 noise = noise_at((x * 2.0f + z * veer) * (1.0f / size) + sum.x, (z - x * 0.5f * veer) * (1.0f / size), 255u);
        sum = real3_add_scaled(sum, real3(noise.x * 0.5f, noise.y + noise.z * (-0.25f * veer), noise.y * (0.5f * veer) + noise.z * 0.5f),
                               resolved(size * 0.5f, footprint) * (octave == 0 ? 0.4f : 1.0f));
        size *= 0.25f;
    }
    return sum;
}

// `beneath` is the light from whatever ends the ray, at a depth of `sounding` cells.
LANE_FUNCTION Real3 through_water(Sight sight, Immersion immersion, Real3 beneath, Real sounding)
{
    Real3 position = real3_add_scaled(sight.start, sight.direction, immersion.enter);
    Real3 level = real3(real(0.0f), real(1.0f), real(0.0f)), sun = real3_all(land.sun);
    Real sunlit = sun_visible(position, level);
    Real3 light = real3_add_scaled(real3_all(land.skylight), real3_all(land.sunlight), real_max(sun.y, real(0.0f)) * (0.3f + 0.7f * sunlit));

    // Refraction bends a ray down, so that it is never much longer than the water is deep. Red is absorbed first.
    Real path = immersion.leave - immersion.enter;
    path = sounding + real_select(immersion.from_above, real_min(path, sounding * 1.5f), path * 0.5f);
    // From below, the surface is a mirror of the deep beyond the critical angle.
    path += real_where(is_less(sounding, 1e-9f), ramp(0.72f, -0.12f, sight.direction.y) * real_where(mask_not(immersion.from_above), real(60.0f)));
    Real3 kept = real3(1.0f / (1.0f + path * 0.11f), 1.0f / (1.0f + path * 0.04f), 1.0f / (1.0f + path * 0.03f));
    kept = real3_mul(kept, kept);
    kept = real3_mul(kept, kept);
    Real3 deep = real3_mul(real3_all(land.deep_water), light);
    Real3 color = real3_add(deep, real3_mul(real3_sub(beneath, deep), kept));
    if (!mask_any(immersion.from_above))
        return color;

    Real steepness = real_max(-sight.direction.y, real(0.01f));
    Real footprint = (sight.width + sight.spread * immersion.enter) / real_sqrt(steepness);
    Real x = position.x + u_place.x, z = position.z + u_place.z;
    Real wind = 0.55f + 0.45f * noise_at(x * (1.0f / 128.0f) + z * (1.0f / 64.0f), z * (1.0f / 128.0f), 31u).x;
    Real3 ripples = ripples_at(x, z, footprint);
    Real3 normal = real3_normalize(real3(ripples.y * wind * -0.05f, real(1.0f), ripples.z * wind * -0.05f));
    Real facing = real_clamp(-real3_dot(sight.direction, normal), 0.0f, 1.0f);
    Real3 mirrored = real3_add_scaled(sight.direction, normal, 2.0f * facing);
    mirrored.y = real_abs(mirrored.y) + 0.01f;

    Real3 reflected = with_clouds(clear_sky(mirrored), mirrored, sight.spread + 0.01f);
    Pixel shore = mirrored_land(sight.u + normal.x * 0.12f, sight.v + (mirrored.y - 0.01f - steepness) * 0.35f);
    Real cover = real_max(shore.alpha, real(1e-3f));
    reflected = real3_add_scaled(real3_scale(reflected, 1.0f - cover), real3_mul(shore.color, shore.color), 1.0f / cover);
    Real grazing = 1.0f - facing, fresnel = 0.035f + 0.8f * grazing * grazing * grazing * grazing * grazing;
    Real3 surface = real3_mix(color, reflected, fresnel * ramp(0.0f, 0.15f, sounding));

    // Ripples too small to see spread the sun's glint.
    Real blur = 4e-4f + ramp(0.0f, 1.0f, footprint) * 0.006f;
    Real glint = blur / (blur + real_max(1.0f - real3_dot(mirrored, sun), real(0.0f)));
    surface = real3_add_scaled(surface, real3_all(land.sunlight), glint * glint * sunlit * fresnel * (0.004f / blur + 2.0f));

    // Foam lies along the shore, and in lines where waves come in.
    Real surf = ramp(0.9f, -0.9f, sounding);
    if (mask_any(is_less(0.0f, surf))) {
        Real lace = noise_at((x + z) * 2.0f + ripples.y * 0.3f, (x - z) * 2.0f + ripples.z * 0.3f, 255u).x * resolved(0.5f, footprint) +
                    noise_at(x * 11.0f + z * 4.0f, z * 11.0f - x * 4.0f, 255u).x * resolved(0.09f, footprint) * 0.8f +
                    noise_at(x * 24.0f - z * 30.0f, z * 24.0f + x * 30.0f, 255u).x * resolved(0.03f, footprint) * 0.7f;
        Real lines = wave(sounding * 2.5f + ripples.x * 0.6f) * resolved(1.5f, footprint);
        Real foam = ramp(0.75f, 0.45f, surf * surf + (lines * 0.3f + lace * 0.25f) * surf) * ramp(0.0f, 0.02f, sounding);
        surface = real3_mix(surface, real3_scale(light, real(0.75f)), foam * (0.35f + 0.5f * wind));
    }
    return real3_select(immersion.from_above, surface, color);
}
