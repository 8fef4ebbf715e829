// Ambient occlusion, in the lane dialect. Follows rays_hits.glsl.
//
// One pixel in each 2 x 2 casts one ray. Neighbours take turns through 16 directions (Keller and Heidrich, "Interleaved
// Sampling", 2001), so a mean over 4 x 4 of those that lie at about the same depth has no noise.
//
// A texel holds the depth of the balls as a float, or 0 on the floor, with how open it is in place of its low 8 bits.
// The includer defines occlusion_texel(), which reads a Plane of them.

#define OCCLUSION_RANGE 0.35f // In radii of the subject.
#define DEPTH_TOLERANCE 14.0f // In pixels.

LANE_FUNCTION Bits occlusion_texel(Plane plane, Real index);

// Adding a point of the unit sphere to the normal gives directions that are distributed by their cosine.
LANE_FUNCTION Ray occlusion_ray(Ray ray, Hit hit, Real3 spoke)
{
    return ray_from(ray, hit, real3_normalize(real3_add_scaled(hit.normal, spoke, real(0.99f))), 1.0f);
}

// How far the occlusion ray must be traced.
LANE_FUNCTION Real occlusion_limit(SceneRef scene, Ray ray, Hit hit)
{
    Real range = real_min(floor_distance(scene, ray), real(OCCLUSION_RANGE * AT(scene).radius));
    return real_where(mask_and(mask_or(hit.on_balls, hit.on_floor), is_less(real(0.0f), ray.side)), range);
}

LANE_FUNCTION Bits occlusion_pack(Real depth, Real open)
{
    return (real_as_bits(depth) & 0xFFFFFF00u) | real_to_bits(open * 255.0f + 0.5f);
}

// The texel for a ray that met the balls at `along`, or missed them for 0. The floor gives back half of the light.
LANE_FUNCTION Bits occlusion_found(SceneRef scene, Ray ray, Real along, Real depth)
{
    float rate = 1.0f / (OCCLUSION_RANGE * AT(scene).radius);
    Real under =
        real_where(is_less(real(0.0f), ray.side), real_max(1.0f - floor_distance(scene, ray) * rate, real(0.0f)));
    Real hidden = real_select(is_less(real(0.0f), along), real_max(1.0f - along * rate * (along * rate), real(0.0f)),
                              under * 0.5f);
    return occlusion_pack(depth, 1.0f - hidden * AT(scene).tint.w);
}

LANE_STRUCT(OpenMean) {
    Real depth, sharpness;
    Real open, weight;
};

LANE_FUNCTION OpenMean mean_start(SceneRef scene, Real depth)
{
    OpenMean mean;
    mean.depth = depth;
    Real pixel = (AT(scene).parallel != 0 ? real(AT(scene).cell) : depth) * AT(scene).pixel;
    mean.sharpness = 1.0f / real_max(pixel * DEPTH_TOLERANCE + depth * 1e-4f, real(1e-20f));
    mean.open = mean.weight = real(1e-3f); // With no neighbour at its depth, a point is in the open.
    return mean;
}

LANE_FUNCTION Bits texel_at(SceneRef scene, Plane plane, Real column, Real row)
{
    float columns = float_of((AT(scene).width + 1) / 2), rows = float_of((AT(scene).height + 1) / 2);
    return occlusion_texel(plane,
                           real_clamp(row, 0.0f, rows - 1.0f) * columns + real_clamp(column, 0.0f, columns - 1.0f));
}

LANE_FUNCTION OpenMean mean_add(OpenMean mean, Bits texel, Real weight)
{
    weight *= real_max(1.0f - real_abs(bits_as_real(texel & 0xFFFFFF00u) - mean.depth) * mean.sharpness, real(0.0f));
    mean.open += real_from_bits(texel & 0xFFu) * (weight * (1.0f / 255.0f));
    mean.weight += weight;
    return mean;
}

LANE_FUNCTION Bits occlusion_blur(SceneRef scene, Plane plane, Real column, Real row)
{
    OpenMean mean = mean_start(scene, bits_as_real(texel_at(scene, plane, column, row) & 0xFFFFFF00u));
    for (int down = -1; down < SPOKE_SIDE - 1; down++) {
        for (int aside = -1; aside < SPOKE_SIDE - 1; aside++)
            mean = mean_add(mean, texel_at(scene, plane, column + float_of(aside), row + float_of(down)), real(1.0f));
    }
    return occlusion_pack(mean.depth, mean.open / mean.weight);
}

// How open the surface at this place in the picture is, from the blurred plane.
LANE_FUNCTION Real occlusion_at(SceneRef scene, Plane plane, Real x, Real y, Real depth)
{
    Real u = x * 0.5f - 0.75f, v = y * 0.5f - 0.75f, column = real_floor(u), row = real_floor(v);
    Real right = (u - column) * 0.9f + 0.05f, down = (v - row) * 0.9f + 0.05f;
    OpenMean mean = mean_start(scene, depth);
    mean = mean_add(mean, texel_at(scene, plane, column, row), (1.0f - right) * (1.0f - down));
    mean = mean_add(mean, texel_at(scene, plane, column + 1.0f, row), right * (1.0f - down));
    mean = mean_add(mean, texel_at(scene, plane, column, row + 1.0f), (1.0f - right) * down);
    mean = mean_add(mean, texel_at(scene, plane, column + 1.0f, row + 1.0f), right * down);
    return mean.open / mean.weight;
}
