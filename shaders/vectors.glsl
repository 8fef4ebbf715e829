// Arithmetic on Real3s, and ramps, in the lane dialect. Follows lanes.glsl.

// The same vector in every lane.
#define real3_all(v) real3(real((v).x), real((v).y), real((v).z))

LANE_FUNCTION Real3 real3_add(Real3 a, Real3 b)
{
    return real3(a.x + b.x, a.y + b.y, a.z + b.z);
}

LANE_FUNCTION Real3 real3_sub(Real3 a, Real3 b)
{
    return real3(a.x - b.x, a.y - b.y, a.z - b.z);
}

LANE_FUNCTION Real3 real3_mul(Real3 a, Real3 b)
{
    return real3(a.x * b.x, a.y * b.y, a.z * b.z);
}

LANE_FUNCTION Real3 real3_scale(Real3 v, Real factor)
{
    return real3(v.x * factor, v.y * factor, v.z * factor);
}

LANE_FUNCTION Real3 real3_add_scaled(Real3 sum, Real3 v, Real factor)
{
    return real3(sum.x + v.x * factor, sum.y + v.y * factor, sum.z + v.z * factor);
}

LANE_FUNCTION Real3 real3_mix(Real3 from, Real3 to, Real share)
{
    return real3(real_mix(from.x, to.x, share), real_mix(from.y, to.y, share), real_mix(from.z, to.z, share));
}

LANE_FUNCTION Real3 real3_select(Mask mask, Real3 yes, Real3 no)
{
    return real3(real_select(mask, yes.x, no.x), real_select(mask, yes.y, no.y), real_select(mask, yes.z, no.z));
}

LANE_FUNCTION Real real3_dot(Real3 a, Real3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

// The zero vector stays zero.
LANE_FUNCTION Real3 real3_normalize(Real3 v)
{
    return real3_scale(v, 1.0f / real_sqrt(real_max(real3_dot(v, v), real(1e-36f))));
}

// From 0 at `start` to 1 at `start` + `width`, which may be negative.
LANE_FUNCTION Real ramp(float start, float width, Real x)
{
    return real_clamp((x - start) * (1.0f / width), 0.0f, 1.0f);
}

// The same, and level at both ends.
LANE_FUNCTION Real smooth_ramp(float start, float width, Real x)
{
    Real t = ramp(start, width, x);
    return t * t * (3.0f - 2.0f * t);
}
