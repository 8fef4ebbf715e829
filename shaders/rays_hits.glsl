// Rays from the camera, what they hit, and the pixels that come of it, in the lane dialect. Follows studio.glsl and
// rays_grid.glsl.

#define TILE_CONTRAST 0.1f

LANE_STRUCT(Hit) {
    Mask on_balls, on_floor;
    Real along;
    Real3 position, normal, color; // The normal faces the ray.
    Real away;                     // As studio_floor_cover() takes it.
};

// Times its alpha. It is linear light until shade_pixel() makes it sRGB.
LANE_STRUCT(Shade) {
    Real3 color;
    Real alpha;
};

LANE_FUNCTION Real3 gray(Real level)
{
    return real3(level, level, level);
}

LANE_FUNCTION Real3 in_view(SceneRef scene, Real3 v)
{
    return real3(real3_dot(v, real3_all(AT(scene).right)), real3_dot(v, real3_all(AT(scene).up)),
                 real3_dot(v, real3_all(AT(scene).back)));
}

// Through a place in the picture, in pixels. Its side is still to be set from side_of().
LANE_FUNCTION Ray camera_ray(SceneRef scene, Real x, Real y)
{
    Real3 aside = real3_scale(real3_all(AT(scene).right), AT(scene).left + x * AT(scene).pixel);
    aside = real3_add_scaled(aside, real3_all(AT(scene).up), AT(scene).top - y * AT(scene).pixel);
    Ray ray;
    ray.origin = real3_all(AT(scene).eye);
    ray.direction = real3_scale(real3_all(AT(scene).back), real(-1.0f));
    ray.side = real(1.0f);
    if (AT(scene).parallel != 0)
        ray.origin = real3_add(ray.origin, aside);
    else
        ray.direction = real3_normalize(real3_add(ray.direction, aside));
    return ray;
}

// Whether the point lies in the box around all that the balls reach.
LANE_FUNCTION Mask among_balls(SceneRef scene, Real3 point)
{
    Real3 above = real3_sub(point, real3_all(AT(scene).low)), below = real3_sub(real3_all(AT(scene).high), point);
    Real least = real_min(real_min(real_min(above.x, above.y), real_min(above.z, below.x)), real_min(below.y, below.z));
    return is_less(real(0.0f), least);
}

// The side of a ray that starts at a point with this field.
LANE_FUNCTION Real side_of(SceneRef scene, Real3 point, FieldSum sum)
{
    Mask inside = mask_and(among_balls(scene, point), is_less(real(AT(scene).threshold), sum.value));
    return real_select(inside, real(-1.0f), real(1.0f));
}

// The depth, in the world's units, of each cell's length along a ray from the camera.
LANE_FUNCTION Real depth_rate(SceneRef scene, Ray ray)
{
    return real3_dot(ray.direction, real3_all(AT(scene).back)) * -AT(scene).cell;
}

// 0 unless the hit is on the balls.
LANE_FUNCTION Real hit_depth(SceneRef scene, Ray ray, Hit hit)
{
    return real_where(hit.on_balls, hit.along * depth_rate(scene, ray));
}

// FAR where the ray misses the floor, which shows only from above.
LANE_FUNCTION Real floor_distance(SceneRef scene, Ray ray)
{
    if (AT(scene).has_floor == 0)
        return real(FAR);
    Real height = real3_dot(real3_sub(ray.origin, real3_all(AT(scene).middle)), real3_all(AT(scene).sky));
    Real fall = -real3_dot(ray.direction, real3_all(AT(scene).sky));
    Mask meets = mask_and(is_less(real(1e-9f), fall), is_less(real(-1e-3f), height));
    return real_select(meets, real_clamp(height / nonzero(fall), 0.0f, FAR), real(FAR));
}

// What a ray meets if it misses the balls.
LANE_FUNCTION Hit floor_hit(SceneRef scene, Ray ray)
{
    Hit hit;
    hit.along = floor_distance(scene, ray);
    hit.position = ray_at(ray, hit.along);
    Real3 out_from = real3_scale(real3_sub(hit.position, real3_all(AT(scene).middle)), real(1.0f / AT(scene).radius));
    hit.away =
        real_select(is_less(hit.along, real(FAR)), real_min(real3_dot(out_from, out_from), real(FAR)), real(FAR));
    hit.on_floor = is_less(real(0.0f), studio_floor_cover(hit.away));
    hit.on_balls = is_less(hit.along, real(0.0f));
    hit.normal = real3_all(AT(scene).sky);
    hit.color = real3_all(AT(scene).tint);
    return hit;
}

// Where `along` is not 0, the ray meets the balls there, and `sum` is their field. A last step of Newton's method
// puts the hit on the surface.
LANE_FUNCTION Hit ball_hit(SceneRef scene, Ray ray, Hit hit, Real along, FieldSum sum)
{
    Mask on = hit.on_balls = is_less(real(0.0f), along);
    Real3 inward = real3_normalize(sum.inward);
    Real3 position = real3_add_scaled(ray_at(ray, along), inward, newton_step(scene, sum, inward, real(BOUNDS_MARGIN)));
    hit.on_floor = mask_and(hit.on_floor, mask_not(on));
    hit.along = real_select(on, along, hit.along);
    hit.position = real3_select(on, position, hit.position);
    hit.normal = real3_select(on, real3_scale(inward, -ray.side), hit.normal);
    if (AT(scene).colored != 0)
        hit.color = real3_scale(sum.color, 1.0f / real_max(sum.weight, real(1e-30f)));
    return hit;
}

// A ray from a hit, on the side that `ray` came from if `stays` is 1, or on the other if it is -1.
LANE_FUNCTION Ray ray_from(Ray ray, Hit hit, Real3 direction, float stays)
{
    ray.origin = real3_add_scaled(hit.position, hit.normal, (size_of(hit.position) * 1e-7f + 2e-6f) * stays);
    ray.direction = direction;
    ray.side *= stays;
    return ray;
}

// From -1 to 1 and back once in each unit, with soft edges.
LANE_FUNCTION Real square_wave(Real place)
{
    return real_clamp((real_abs(place - real_floor(place) - 0.5f) - 0.25f) * 40.0f, -1.0f, 1.0f);
}

// Under glass and water the floor has faint tiles, as refraction shows only in what it bends.
LANE_FUNCTION Real floor_pattern(SceneRef scene, Real3 position)
{
    if (AT(scene).ior == 0.0f)
        return real(1.0f);
    Real3 offset = real3_sub(position, real3_all(AT(scene).middle));
    return 1.0f + TILE_CONTRAST * square_wave(real3_dot(offset, real3_all(AT(scene).tile_u))) *
                      square_wave(real3_dot(offset, real3_all(AT(scene).tile_v)));
}

// The floor, as a ray from the camera sees it.
LANE_FUNCTION Shade floor_shade(SceneRef scene, Hit hit, Real lit, Real open)
{
    Shade shade;
    bool only_shadow = AT(scene).has_background != 0;
    shade.alpha = only_shadow ? studio_floor_shadow(hit.away, lit, open) : studio_floor_cover(hit.away);
    Real brightness = only_shadow ? real(0.0f) : shade.alpha * floor_pattern(scene, hit.position);
    shade.color = real3_scale(studio_floor_radiance(lit, open), brightness);
    return shade;
}

// A sample's light as a colour, in front of the background at that place in the picture.
LANE_FUNCTION Shade shade_pixel(SceneRef scene, Shade shade, Real x, Real y)
{
    Real alpha = real_min(shade.alpha, real(1.0f)), behind = 1.0f - alpha;
    Real3 color = studio_exposed(real3_scale(shade.color, 1.0f / real_max(alpha, real(1e-6f))));
    Real3 background = real3_all(AT(scene).background);
    if (AT(scene).has_background != 0)
        behind *= AT(scene).background.w;
    else
        background = studio_backdrop(x * (2.0f / float_of(AT(scene).width)) - 1.0f,
                                     1.0f - y * (2.0f / float_of(AT(scene).height)));
    shade.color = real3_add_scaled(real3_scale(color, alpha), background, behind);
    shade.alpha = alpha + behind;
    return shade;
}

// Eight bits a channel, red lowest, with straight alpha.
LANE_FUNCTION Bits pixel_bits(Shade shade)
{
    Real alpha = real_floor(shade.alpha * 255.0f + 0.5f),
         gain = real_where(is_less(real(0.0f), alpha), 1.0f / nonzero(shade.alpha));
    Real3 color = real3(real_clamp(shade.color.x * gain, 0.0f, 1.0f), real_clamp(shade.color.y * gain, 0.0f, 1.0f),
                        real_clamp(shade.color.z * gain, 0.0f, 1.0f));
    return real_to_bits(color_pack(color)) | real_to_bits(alpha) << 24;
}
