// Land and water under sun and sky, in the lane dialect. Follows ground.glsl and water.glsl.

// Where a ray meets the land.
struct LandPoint {
    Real distance;
    Real3 normal;
    Real occlusion;
    MaterialWeights paint;
    Mask front;
};

// A cap faces exactly along x or z, out of the window. It lies on the whole cell at or below a side that has scrolled.
LANE_FUNCTION Mask is_cap_along(Real position, Real normal, float low, float high)
{
    return mask_or(mask_and(is_less(real_abs(position - low), 1.3f), is_less(normal, -0.999999f)),
                   mask_and(is_less(real_abs(position - high), 1.3f), is_less(0.999999f, normal)));
}

LANE_FUNCTION Real3 lit_ground(Ground ground, Real3 smooth_normal, Real3 back, Real distance, Real sunlit, Real open)
{
    Real3 sun = real3_all(land.sun), normal = ground.normal;
    // A bump that is turned from the sun is still lit by its neighbours.
    Real facing = real_mix(real_max(real3_dot(normal, sun), real(0.0f)), real_max(real3_dot(smooth_normal, sun), real(0.0f)), real(0.3f));
    sunlit *= ground.sunlit;

    // What the sun lights, lights the slopes that face it in turn; and so that caves show, there is a lamp at the eye.
    Real bounce = (0.09f - 0.06f * normal.y - 0.035f * (normal.x * sun.x + normal.z * sun.z)) * (0.25f + sun.y * 1.6f);
    Real lamp = real_max(real3_dot(normal, back), real(0.0f)) * (1.0f - open) * land.lamp / (1.0f + distance * 0.02f);
    Real ambient = (0.03f + 0.97f * open) * ground.open;
    Real3 light = real3_scale(real3_all(land.sunlight), facing * sunlit + bounce * ambient);
    light = real3_add_scaled(light, real3_all(land.skylight), (0.72f + 0.33f * normal.y) * ambient);
    light = real3_add_scaled(light, real3(real(1.0f), real(0.8f), real(0.6f)), lamp * ground.open);

    Real highlight = real_max(real3_dot(real3_normalize(real3_add(sun, back)), normal), real(0.0f));
    for (int squaring = 0; squaring < 5; squaring++)
        highlight *= highlight;
    return real3_add_scaled(real3_mul(ground.albedo, light), real3_all(land.sunlight), highlight * ground.gloss * facing * sunlit);
}

// In sRGB.
LANE_FUNCTION Real3 landscape_at(Sight sight, LandPoint point)
{
    Real3 position = real3_add_scaled(sight.start, sight.direction, point.distance);
    Real3 place = real3_add(position, real3_all(u_place)), back = real3_scale(sight.direction, real(-1.0f));
    Real3 normal = real3_scale(point.normal, real_select(point.front, real(1.0f), real(-1.0f)));
    Mask cut = mask_or(mask_not(point.front), mask_or(is_cap_along(position.x, normal.x, u_clip.x, u_clip.z),
                                                     is_cap_along(position.z, normal.z, u_clip.y, u_clip.w)));
    Real open = 1.0f - real_where(mask_not(cut), point.occlusion), footprint = sight.width + sight.spread * point.distance;
    Ground ground = ground_at(place, normal, back, point.distance, footprint, point.paint, cut, open);

    // Relief catches no light on a slope that has turned away from the sun.
    Real sunlit = real_where(point.front, ramp(-0.02f, 0.14f, real3_dot(normal, real3_all(land.sun))));
    if (mask_any(is_less(0.0f, sunlit)))
        sunlit *= sun_visible(position, normal);
    Real sounding = land.water_level - place.y, wet = real_where(mask_not(cut), ramp(-0.35f, 0.2f, sounding));
    ground.albedo = real3_scale(ground.albedo, 1.0f - 0.35f * wet);
    Real3 color = lit_ground(ground, normal, back, point.distance, sunlit, open);

    Real distance = point.distance;
    if (land.shows_water > 0.0f) {
        Immersion immersion = immersion_of(sight, distance);
        Mask immersed = mask_and(is_less(immersion.enter, immersion.leave), mask_not(cut));
        if (mask_any(immersed)) {
            color = real3_select(immersed, through_water(sight, immersion, color, real_max(sounding, real(0.0f))), color);
            distance = real_select(immersed, immersion.enter, distance);
        }
    }
    return tone_map(through_haze(color, sight.direction, distance, open));
}

// In sRGB: the sky, or water too deep to show its bed. A window seen from outside has water only before its land, as
// a ray that misses that may pass under it.
LANE_FUNCTION Real3 beyond_land(Sight sight)
{
    if (land.shows_water == 0.0f)
        return tone_map(sky_at(sight.skyward, sight.sky_spread));
    Immersion immersion = immersion_of(sight, real(1e9f));
    Mask immersed = mask_and(is_less(immersion.enter, immersion.leave), is_less(immersion.enter, u_clip.z < 1e20f ? 1e-9f : 1e9f));
    Real3 color = real3_all(land.horizon);
    if (mask_any(mask_not(mask_and(immersed, immersion.from_above))))
        color = sky_at(sight.skyward, sight.sky_spread);
    if (mask_any(immersed)) {
        Real3 water = through_water(sight, immersion, color, real_where(is_less(sight.direction.y, 0.0f), real(1e3f)));
        color = real3_select(immersed, through_haze(water, sight.direction, immersion.enter, real(1.0f)), color);
    }
    return tone_map(color);
}
