// The sky, and the haze, which shares its light so that distant land fades into exactly what lies behind it. In the
// lane dialect. Follows noise.glsl, and reads `land`.

LANE_FUNCTION Real3 clear_sky(Real3 direction)
{
    Real level = 1.0f - real_abs(direction.y), level_2 = level * level, level_4 = level_2 * level_2;
    Mask below = is_less(direction.y, 0.0f);
    Real3 color = real3_mix(real3_select(below, real3_all(land.nadir), real3_all(land.zenith)), real3_all(land.horizon),
                            real_select(below, level_4, level_4 * (0.35f + 0.65f * level_4 * level_2)));

    // Air scatters most of its light forward.
    Real sunward = 0.5f + 0.5f * real3_dot(direction, real3_all(land.sun)), sunward_2 = sunward * sunward;
    Real halo = 0.012f / (1.012f - sunward);
    return real3_add_scaled(color, real3_all(land.glow), sunward_2 * sunward_2 * (0.1f + 0.9f * level_4 * level_2) + halo * 0.7f);
}

// A layer of cloud overhead, and a sea of it far below. Both clear toward the horizon, where the land fades into the
// sky. `spread` is the angle that a pixel covers.
LANE_FUNCTION Real3 with_clouds(Real3 sky, Real3 direction, Real spread)
{
    Real steepness = real_abs(direction.y), nearness = smooth_ramp(0.015f, 0.2f, steepness);
    Real reach = 2.3f / (steepness + 0.09f);
    Real x = direction.x * reach + 3.7f, z = direction.z * reach + 11.3f, footprint = spread * reach * reach * 0.3f;
    float sun_x = land.sun.x, sun_z = land.sun.z, size = 1.0f, amplitude = 1.0f;
    Real density = real(-0.22f), sunward_slope = real(0.0f);
    for (int octave = 0; octave < 6; octave++) {
        // The finer octaves cannot fill a clear patch.
        if (!mask_any(mask_and(is_less(-2.0f * amplitude, density), is_less(footprint, size * 0.7f))))
            break;
        Real3 noise = real3_scale(noise_at(x, z, 255u), resolved(size, footprint));
        density += noise.x * amplitude;
        sunward_slope += (noise.y * sun_x + noise.z * sun_z) * (amplitude * 0.8f + 0.07f);
        Real turned = x * 1.9f + z * 1.3f;
        z = z * 1.9f - x * 1.3f + noise.x * 0.3f;
        x = turned;
        float turned_sun = sun_x * 0.825f + sun_z * 0.565f;
        sun_z = sun_z * 0.825f - sun_x * 0.565f;
        sun_x = turned_sun;
        size *= 1.0f / 2.3f;
        amplitude *= 0.53f;
    }

    // From beneath, a cloud is lit at its edges and on the side toward the sun; from above, all over.
    Real thickness = real_where(is_less(0.0f, direction.y), density);
    Real lit = real_clamp(0.85f - thickness * 0.5f - sunward_slope * 0.16f, 0.0f, 1.0f);
    Real3 cloud = real3_mix(real3_all(land.cloud_shade), real3_all(land.cloud), lit);
    Real cover = real_select(is_less(0.0f, direction.y), smooth_ramp(0.0f, 0.6f, density) * 0.92f, smooth_ramp(0.0f, 1.3f, density) * 0.6f);
    return real3_mix(sky, cloud, cover * nearness);
}

LANE_FUNCTION Real3 sky_at(Real3 direction, Real spread)
{
    Real off_centre = 1.0f - real3_dot(direction, real3_all(land.sun));
    Real disc = ramp(1.3e-4f, -0.5e-4f, off_centre) * 8.0f + 1e-4f / (off_centre + 2e-4f);
    disc *= ramp(-0.004f, 0.008f, direction.y);
    return real3_add_scaled(with_clouds(clear_sky(direction), direction, spread), real3_all(land.sunlight), disc);
}

// Blue is scattered first. Air that the sky does not reach stays dark, as far as `open` tells: a long ray is
// taken to cross open air.
LANE_FUNCTION Real3 through_haze(Real3 color, Real3 direction, Real distance, Real open)
{
    Real far = real_min(distance * land.haze, real(1.0f)), share = far * (0.28f + far * (1.44f - 0.72f * far));
    share = 1.0f - (1.0f - share) / (1.0f + distance * land.least_haze);
    Real3 sky = clear_sky(direction);
    Real3 tint = real3_mix(real3(real(0.5f), real(0.68f), real(1.0f)), real3(real(1.0f), real(1.0f), real(1.0f)), share);
    return real3_mix(color, real3_scale(real3_mul(sky, tint), real_mix(open, real(1.0f), real_max(smooth_ramp(0.3f, 0.7f, share), ramp(60.0f, 300.0f, distance)))), share);
}

// Rolls bright light off toward white instead of clipping it, and returns sRGB.
LANE_FUNCTION Real tone_channel(Real light)
{
    Real held = real_clamp(light, 0.0f, 1.5f);
    return real_sqrt(held - held * held * held * (4.0f / 27.0f));
}

LANE_FUNCTION Real3 tone_map(Real3 light)
{
    return real3(tone_channel(light.x), tone_channel(light.y), tone_channel(light.z));
}
