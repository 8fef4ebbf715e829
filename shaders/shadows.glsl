// Cascaded shadow maps, in the lane dialect. Follows vectors.glsl, and reads `cascades`. The renderer supplies
// shadow_map_lit(), which compares a depth with the 4 x 4 texels about a place and filters the results.
//
// Williams, "Casting Curved Shadows on Curved Surfaces" (1978); Reeves, Salesin and Cook, "Rendering Antialiased Shadows
// with Depth Maps" (1987).

LANE_FUNCTION Real cascade_coordinate(Float4 axis, Real3 position)
{
    return real3_dot(position, real3_all(axis)) + axis.w;
}

// From 0 in shadow to 1. `position` is from the eye.
LANE_FUNCTION Real sun_visible(Real3 position, Real3 normal)
{
    Real depth = cascade_coordinate(cascades.depth, position), rest = real(1.0f), lit = real(0.0f);
    for (int i = 0; float_of(i) < cascades.count && mask_any(is_less(0.0f, rest)); i++) {
        // Each fades into the next, over the last fifth of its depth.
        Float4 map = cascades.maps[i];
        Real share = rest * ramp(map.w, map.w * -0.2f, depth);
        if (!mask_any(is_less(0.0f, share)))
            continue;
        Real3 lifted = real3_add_scaled(position, normal, real(cascades.lift / map.z));
        lit += share * shadow_map_lit(i, (cascade_coordinate(cascades.across, lifted) - map.x) * map.z,
                                      (cascade_coordinate(cascades.upward, lifted) - map.y) * map.z,
                                      cascade_coordinate(cascades.away, lifted));
        rest -= share;
    }
    return lit + rest;
}
