// A mesh in the studio, lit on both sides, and what lies around it. In the lane dialect. Follows sight.glsl,
// shadows.glsl and studio.glsl, and reads `stage`.

LANE_FUNCTION Real3 in_camera_space(Real3 v)
{
    return real3(real3_dot(v, real3_all(u_right)), real3_dot(v, real3_all(u_up)), -real3_dot(v, real3_all(u_forward)));
}

// How far along the ray the floor is; not above 0 if the ray misses it or comes from below.
LANE_FUNCTION Real floor_distance(Sight sight)
{
    Real sinking = -real3_dot(sight.direction, real3_all(stage.up));
    Real height = real3_dot(real3_sub(sight.start, real3_all(stage.middle)), real3_all(stage.up));
    return real_where(is_less(0.0f, sinking), height / real_max(sinking, real(1e-6f)));
}

LANE_FUNCTION Pixel beyond_mesh(Sight sight)
{
    Pixel pixel;
    pixel.color = real3_all(stage.background);
    pixel.alpha = real(stage.background.w);
    if (stage.has_background == 0.0f) {
        pixel.color = studio_backdrop(sight.u, sight.v);
        pixel.alpha = real(1.0f);
    }
    if (stage.per_radius == 0.0f)
        return pixel;

    Real distance = floor_distance(sight), open = real(1.0f);
    Real3 position = real3_add_scaled(sight.start, sight.direction, distance);
    Real3 offset = real3_scale(real3_sub(position, real3_all(stage.middle)), real(stage.per_radius));
    Real away = real_select(is_less(0.0f, distance), real3_dot(offset, offset), real(1e3f));
    if (!mask_any(is_less(0.0f, studio_floor_cover(away))))
        return pixel;
    Real facing = real3_dot(real3_all(stage.key), real3_all(stage.up));
    Real lit = real_select(is_less(0.0f, -facing), real(0.0f), sun_visible(position, real3_all(stage.up)));
    if (stage.has_background == 0.0f) {
        pixel.color = studio_floor(pixel.color, away, lit, open);
        return pixel;
    }
    Real shadow = studio_floor_shadow(away, lit, open);
    pixel.color = real3_scale(pixel.color, 1.0f - shadow);
    pixel.alpha = real_mix(pixel.alpha, real(1.0f), shadow);
    return pixel;
}

LANE_FUNCTION Pixel studio_mesh_at(Sight sight, Real distance, Real3 normal, Real3 color, Real occlusion, Mask front)
{
    normal = real3_scale(normal, real_select(front, real(1.0f), real(-1.0f)));
    Real3 key = in_camera_space(real3_all(stage.key));
    key = real3_select(is_less(0.5f, real3_dot(key, key)), key, STUDIO_KEY);
    // Near the terminator the triangles' own shadows would show as teeth, so it is the smooth normal that decides.
    Real lit = real(1.0f);
    if (cascades.count > 0.0f) {
        lit = smooth_ramp(0.0f, 0.25f, real3_dot(normal, real3_all(stage.key)));
        if (mask_any(is_less(0.0f, lit)))
            lit *= sun_visible(real3_add_scaled(sight.start, sight.direction, distance), normal);
    }

    Pixel pixel;
    pixel.color = studio_light(real3_scale(color, real_select(front, real(1.0f), real(0.8f))), in_camera_space(normal),
                               in_camera_space(real3_scale(sight.direction, real(-1.0f))), key, lit,
                               1.0f - real_where(front, occlusion));
    pixel.alpha = real(1.0f);
    if (stage.per_radius == 0.0f)
        return pixel;
    Real to_floor = floor_distance(sight);
    Mask buried = mask_and(is_less(0.0f, to_floor), is_less(to_floor, distance - 0.01f / stage.per_radius));
    if (mask_any(buried)) {
        Pixel hiding = beyond_mesh(sight);
        pixel.color = real3_select(buried, hiding.color, pixel.color);
        pixel.alpha = real_select(buried, hiding.alpha, pixel.alpha);
    }
    return pixel;
}
