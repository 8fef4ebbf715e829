// A pixel's ray, in the lane dialect. Follows vectors.glsl, and reads the camera's uniforms. Positions are from the eye.

struct Sight {
    Real u, v; // From -1 to 1 across the picture.
    Real3 start, direction;
    Real stretch;       // The distance along the ray for each unit of depth.
    Real width, spread; // The pixel's width at the start, and how much that grows with distance.

    // The sky keeps its perspective when the rays are parallel.
    Real3 skyward;
    Real sky_spread;
};

// In sRGB, premultiplied.
struct Pixel {
    Real3 color;
    Real alpha;
};

// `pixel` is a pixel's height in v.
LANE_FUNCTION Sight sight_through(Real u, Real v, Real pixel)
{
    Real zero = real(0.0f);
    bool is_parallel = u_parallel > 0.0f;
    float slope = is_parallel ? 0.4f : u_lens.y;
    Real3 aside = real3_add_scaled(real3_scale(real3_all(u_right), u * (u_lens.x / u_lens.y)), real3_all(u_up), v);
    Real3 ray = real3_add_scaled(real3_all(u_forward), aside, real(slope));

    Sight sight;
    sight.u = u;
    sight.v = v;
    sight.stretch = real_sqrt(real3_dot(ray, ray));
    Real per_stretch = 1.0f / sight.stretch;
    sight.direction = sight.skyward = real3_scale(ray, per_stretch);
    sight.spread = sight.sky_spread = pixel * slope * per_stretch;
    sight.start = real3(zero, zero, zero);
    sight.width = zero;
    if (is_parallel) {
        sight.start = real3_scale(aside, real(u_lens.y));
        sight.direction = real3_all(u_forward);
        sight.stretch = real(1.0f);
        sight.width = pixel * u_lens.y;
        sight.spread = zero;
    }
    return sight;
}
