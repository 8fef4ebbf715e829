// Shadows, materials and the surroundings that they mirror, in the lane dialect. Follows rays_hits.glsl.
//
// This is Whitted's ray tracing ("An Improved Illumination Model for Shaded Display", 1980). Each path adds its light
// to its sample, and may branch into further paths, which the includer keeps with path_push().

#define MOST_BOUNCES 5     // Surfaces on one path.
#define MOST_LAYERS 16     // Of a translucent surface, behind each other.
#define LEAST_WEIGHT 0.05f // A fainter path is not traced, and sees the surroundings.
#define CLEAR_SHADOW 0.5f  // The share of the key lamp that glass and water let through.
#define WET_FLOOR_PATH 2.5f

LANE_STRUCT(Path) {
    Ray ray;
    Real3 weight;
    Real bounces; // For a ray from the camera, 0 less the layers that it has passed.
    Real medium;  // The colour of the solid where the path entered it, packed.
};

LANE_FUNCTION void path_push(Paths paths, Mask wanted, Path path);

LANE_FUNCTION Ray shadow_ray(SceneRef scene, Ray ray, Hit hit)
{
    return ray_from(ray, hit, real3_all(AT(scene).key), 1.0f);
}

// How far the shadow ray must be traced: FAR or 0.
LANE_FUNCTION Real shadow_limit(SceneRef scene, Ray ray, Hit hit)
{
    Real facing = real3_dot(hit.normal, real3_all(AT(scene).key));
    Mask matters = mask_or(hit.on_floor, mask_and(hit.on_balls, is_less(real(0.0f), real(AT(scene).matte))));
    return real_where(mask_and(matters, is_less(real(0.0f), real_min(facing, ray.side))), real(FAR));
}

// How much of the key lamp a hit sees. The inner side of the surface is lit as if it were the outer, and so is
// a floor under glass or water.
LANE_FUNCTION Real key_visibility(SceneRef scene, Ray ray, Hit hit, Mask blocked)
{
    Real facing = real3_dot(hit.normal, real3_all(AT(scene).key));
    Real side = AT(scene).ior > 0.0f ? real(1.0f) : ray.side;
    blocked = mask_or(blocked, mask_and(hit.on_floor, is_less(real_min(facing, side), real(0.0f))));
    float stopped = AT(scene).tint.w * (AT(scene).ior > 0.0f ? 1.0f - CLEAR_SHADOW : 1.0f);
    return 1.0f - real_where(blocked, real(stopped));
}

// A lamp's profile across one of its sides: 1 within `half_side` of its middle, with a soft edge.
LANE_FUNCTION Real lamp_profile(Real offset, float half_side, float edge)
{
    return ramp(half_side + edge, -edge, real_abs(offset));
}

// The light from far away, as mirrors and lenses show it: walls that brighten upward, the key lamp, a window with
// panes and a glow behind the subject, and a strip to its right.
LANE_FUNCTION Real3 surroundings(SceneRef scene, Real3 direction)
{
    Real3 sky = real3_all(AT(scene).sky), across = real3_all(AT(scene).across);
    Real3 front = real3(across.y * sky.z - across.z * sky.y, across.z * sky.x - across.x * sky.z,
                        across.x * sky.y - across.y * sky.x);
    Real x = real3_dot(direction, across), y = real3_dot(direction, sky), z = real3_dot(direction, front);
    Real3 walls = real3_mix(real3(real(0.030f), real(0.038f), real(0.055f)),
                            real3(real(0.62f), real(0.72f), real(0.88f)), smooth_ramp(-0.25f, 1.15f, y));
    if (AT(scene).has_background != 0) {
        Real3 own = real3_mix(gray(real(0.8f)), real3_all(AT(scene).background), real(AT(scene).background.w));
        walls = real3_mix(real3_mul(own, own), walls, smooth_ramp(0.0f, 0.8f, y + z * 0.5f));
    }
    Real key = smooth_ramp(0.955f, 0.03f, real3_dot(direction, real3_all(AT(scene).key)));
    Real window = lamp_profile(real_abs(x - 0.12f) - 0.25f, 0.17f, 0.07f) * lamp_profile(y - 0.66f, 0.13f, 0.1f) *
                  ramp(0.0f, -0.2f, z);
    Real strip = lamp_profile(z + 0.1f, 0.08f, 0.08f) * lamp_profile(y - 0.35f, 0.25f, 0.1f) * ramp(0.0f, 0.2f, x);
    Real glow = smooth_ramp(0.2f, 0.22f, y) * ramp(0.9f, -0.5f, y) * ramp(0.0f, -0.7f, z);
    Real lamps = key * 22.0f + window * 7.0f + strip * 6.0f + glow * 0.3f;
    return real3_add_scaled(walls, real3(real(1.0f), real(0.98f), real(0.95f)), lamps);
}

// The floor in front of the surroundings, as a reflected or refracted ray sees them.
LANE_FUNCTION Real3 scenery_light(SceneRef scene, Real3 direction, Shade ground)
{
    Real shows = 1.0f - ground.alpha;
    return real3_add_scaled(real3_scale(ground.color, ground.alpha), surroundings(scene, direction),
                            shows * (2.0f - shows) * shows);
}

// The share of light that passes `along` cells of a medium, by Beer and Lambert's law and the start of exp's series.
LANE_FUNCTION Real transmittance(SceneRef scene, Real color, Real along)
{
    Real depth = real_min((1.0f - color * color) * along * AT(scene).absorbing, real(1e3f));
    return 1.0f / (1.0f + depth * (1.0f + depth * (0.5f + depth * (1.0f / 6.0f))));
}

LANE_FUNCTION Mask is_worth_tracing(Path path)
{
    Mask strong = is_less(real(3.0f * LEAST_WEIGHT), path.weight.x + path.weight.y + path.weight.z);
    return mask_and(strong, is_less(path.bounces, real(float_of(MOST_BOUNCES))));
}

// Branches a path whose weight is 0 wherever it has not hit the balls. Returns the light of what is too faint to trace.
LANE_FUNCTION Real3 reflect_and_refract(SceneRef scene, Paths paths, Path path, Hit hit)
{
    Real3 direction = path.ray.direction, reflectance;
    Real cosine = real_clamp(-real3_dot(direction, hit.normal), 1e-4f, 1.0f);
    path.bounces = real_max(path.bounces, real(0.0f)) + 1.0f;
    Path reflected = path, refracted = path;
    reflected.ray =
        ray_from(path.ray, hit, real3_normalize(real3_add_scaled(direction, hit.normal, cosine + cosine)), 1.0f);
    if (AT(scene).metallic != 0) {
        // Schlick's approximation.
        Real grazing = (1.0f - cosine) * (1.0f - cosine);
        reflectance = real3_mix(real3_mul(hit.color, hit.color), gray(real(1.0f)), grazing * grazing * (1.0f - cosine));
        reflectance = real3_scale(reflectance, real(1.0f - AT(scene).matte));
        refracted.weight = gray(real(0.0f));
    } else {
        // Snell's law and Fresnel's equations. Past the critical angle `inner` is 0, and all is reflected.
        Real ratio = real_select(is_less(path.ray.side, real(0.0f)), real(AT(scene).ior), real(1.0f / AT(scene).ior));
        Real inner = real_sqrt(real_max(1.0f - ratio * ratio * (1.0f - cosine * cosine), real(0.0f)));
        Real s = (ratio * cosine - inner) / (ratio * cosine + inner),
             p = (cosine - ratio * inner) / (cosine + ratio * inner);
        reflectance = gray((s * s + p * p) * 0.5f);
        Real3 bent = real3_add_scaled(real3_scale(direction, ratio), hit.normal, ratio * cosine - inner);
        refracted.ray = ray_from(path.ray, hit, real3_normalize(bent), -1.0f);
        refracted.weight = real3_scale(path.weight, 1.0f - reflectance.x);
        refracted.medium = color_pack(hit.color);
    }
    reflected.weight = real3_mul(path.weight, reflectance);

    Mask reflects = is_worth_tracing(reflected), refracts = is_worth_tracing(refracted);
    // Lamps are bright enough to show in the faintest mirror, so what hides them from the first must be found.
    if (AT(scene).shadows != 0 && AT(scene).tint.w == 1.0f)
        reflects = mask_or(reflects, mask_and(hit.on_balls, is_less(path.bounces, real(1.5f))));
    path_push(paths, reflects, reflected);
    path_push(paths, refracts, refracted);
    // What is left goes the way of its greater part.
    Real3 none = gray(real(0.0f));
    Real3 mirrored = real3_select(reflects, none, reflected.weight),
          passed = real3_select(refracts, none, refracted.weight);
    Mask passes = is_less(mirrored.y, passed.y);
    Ray rest = reflected.ray;
    rest.direction = real3_select(passes, refracted.ray.direction, rest.direction);
    Shade ground = floor_shade(scene, floor_hit(scene, rest), real(1.0f), real(1.0f));
    return real3_mul(real3_add(mirrored, passed), scenery_light(scene, rest.direction, ground));
}

// What a path adds to its sample where it ends, given how much of the key lamp and of the surroundings that sees.
LANE_FUNCTION Shade path_end(SceneRef scene, Paths paths, Path path, Hit hit, Real lit, Real open)
{
    Mask direct = is_less(path.bounces, real(0.5f));
    Real share = real_where(direct, path.weight.x);
    Real3 light = gray(real(0.0f));
    Mask absorbs = mask_and(is_less(path.ray.side, real(0.0f)),
                            mask_or(mask_not(direct), is_less(real(0.999f), real(AT(scene).tint.w))));
    if (AT(scene).ior > 0.0f && mask_any(absorbs)) {
        Real3 medium = color_unpack(path.medium);
        // The light that a wet floor sends back came down through the medium too, about as far and at a slant.
        Real along = real_where(absorbs, real_select(hit.on_floor, hit.along * WET_FLOOR_PATH, hit.along));
        Real3 passes = real3(transmittance(scene, medium.x, along), transmittance(scene, medium.y, along),
                             transmittance(scene, medium.z, along));
        light = real3_mul(real3_mul(path.weight, real3_mul(medium, medium)),
                          gray((3.0f - size_of(passes)) * (AT(scene).haze / 3.0f)));
        path.weight = real3_mul(path.weight, passes);
    }

    Shade shade = floor_shade(scene, hit, lit, open);
    Real3 beyond = shade.color;
    if (mask_any(mask_and(mask_not(direct), mask_not(hit.on_balls))))
        beyond = real3_select(direct, beyond, scenery_light(scene, path.ray.direction, shade));
    shade.color = real3_add(light, real3_select(hit.on_balls, gray(real(0.0f)), real3_mul(path.weight, beyond)));
    shade.alpha *= share;
    if (!mask_any(hit.on_balls))
        return shade;

    Real opacity = real_where(hit.on_balls, real(1.0f));
    if (AT(scene).tint.w < 1.0f) {
        Path onward = path;
        onward.ray = ray_from(path.ray, hit, path.ray.direction, -1.0f);
        onward.weight = real3_scale(path.weight, real(1.0f - AT(scene).tint.w));
        onward.bounces -= 1.0f;
        Mask shows_through = mask_and(mask_and(hit.on_balls, direct), is_worth_tracing(onward));
        path_push(paths, mask_and(shows_through, is_less(real(float_of(-MOST_LAYERS)), onward.bounces)), onward);
        opacity = real_select(shows_through, real(AT(scene).tint.w), opacity);
    }
    shade.alpha = real_select(hit.on_balls, share * opacity, shade.alpha);
    path.weight = real3_scale(path.weight, opacity);
    if (AT(scene).matte > 0.0f) {
        Real3 toward_eye = real3_scale(in_view(scene, path.ray.direction), real(-1.0f));
        Real3 plastic = studio_radiance(hit.color, in_view(scene, hit.normal), toward_eye,
                                        real3_all(AT(scene).key_in_view), lit, open);
        shade.color = real3_add_scaled(shade.color, real3_mul(path.weight, plastic), real(AT(scene).matte));
    }
    if (AT(scene).matte < 1.0f)
        shade.color = real3_add(
            shade.color, real3_select(hit.on_balls, reflect_and_refract(scene, paths, path, hit), gray(real(0.0f))));
    return shade;
}

LANE_FUNCTION Path path_start(SceneRef scene, Ray ray)
{
    Path path;
    path.ray = ray;
    path.weight = gray(real(1.0f));
    path.bounces = real(0.0f);
    path.medium = color_pack(real3_all(AT(scene).tint));
    return path;
}
