// Finding where a ray meets metaballs, in the lane dialect. Follows vectors.glsl.
//
// A probe samples the field at evenly spaced points. A bound on the field's second derivative tells which of its steps
// may hold a root, so no thin part is missed (Kalra and Barr, "Guaranteed Ray Intersections with Implicit Surfaces",
// 1989). The ray strides on if there is none, and else splits the first such step, until a secant can finish it.

// The first step of a probe in which the field may pass the threshold.
LANE_STRUCT(Bracket) {
    Real index, before, after;
};

// 1 - |v|^2
LANE_FUNCTION Real falloff_base(Real3 v)
{
    return real_fused(-v.x, v.x, real_fused(-v.y, v.y, real_fused(-v.z, v.z, real(1.0f))));
}

// What bounds the field from below around a point, where no ball carves. A ball adds f(g), where f is convex and a move
// by e changes g by just 2v.e - e^2. So the field there is at least value + gradient.e - e^2 sum(f'(g)), in which the
// slopes of balls on opposite sides cancel.
LANE_STRUCT(Tangent) {
    Real value, bend;
    Real3 inward;
};

LANE_FUNCTION Tangent tangent_start(void)
{
    Tangent tangent;
    tangent.value = tangent.bend = real(0.0f);
    tangent.inward = real3(real(0.0f), real(0.0f), real(0.0f));
    return tangent;
}

// `to_ball` is in its reaches, and `scale` is 1 over that reach.
LANE_FUNCTION Tangent tangent_add(bool cubic, Tangent tangent, Real3 to_ball, float scale, float strength)
{
    Real base = real_max(falloff_base(to_ball), real(0.0f)), slope = (cubic ? base * base : base) * strength;
    tangent.value += slope * base;
    tangent.inward = real3_add_scaled(tangent.inward, to_ball, slope * scale);
    tangent.bend += slope * (scale * scale);
    return tangent;
}

// Whether the field is above the threshold all around the point, out to `margin`.
LANE_FUNCTION Mask tangent_is_deep(bool cubic, Tangent tangent, Real margin, float threshold)
{
    Real3 fall = real3_scale(tangent.inward, margin + margin);
    Real loss = (real_sqrt(real3_dot(fall, fall)) + tangent.bend * margin * margin) * (cubic ? 3.0f : 2.0f);
    return is_less(real(1.0001f * threshold), tangent.value - loss);
}

// Eight bits a channel, red lowest, as a whole number that a float holds exactly.
LANE_FUNCTION Real color_pack(Real3 color)
{
    Real3 level = real3_add_scaled(real3(real(0.5f), real(0.5f), real(0.5f)), color, real(255.0f));
    return real_floor(level.x) + real_floor(level.y) * 256.0f + real_floor(level.z) * 65536.0f;
}

LANE_FUNCTION Real3 color_unpack(Real bits)
{
    Real upper = real_floor(bits * (1.0f / 256.0f)), blue = real_floor(upper * (1.0f / 256.0f));
    return real3_scale(real3(bits - upper * 256.0f, upper - blue * 256.0f, blue), real(1.0f / 255.0f));
}

// With g = peak - u^2, so that 0 <= g <= peak, the second derivative of g^2 by u is 8*peak - 12*g, which lies between
// -4*peak and 8*peak; that of g^3 is 24*peak*g - 30*g^2, at most 6*peak^2 in size. A negative strength swaps the ends.
LANE_FUNCTION float curvature_factor(bool cubic, bool either_sign)
{
    return cubic ? 6.0f : either_sign ? 8.0f : 4.0f;
}

// How far the field may rise above a step's chord, times 4. The search ends where a float can resolve neither that nor
// the step, which must be longer than `grain`.
LANE_FUNCTION Real step_sag(Real curvature, Real stride, Real grain, float threshold)
{
    Real bulge = real_where(is_less(grain, stride), stride * stride * 0.5f);
    return real_max(real_fused(curvature, bulge, real(-1e-6f * threshold)), real(0.0f));
}

// If f'' >= -M over a step h, f lies under its chord plus sag*s*(1 - s), where sag = M*h^2/2 and s runs from 0 to 1.
// That parabola's top is max(ends) + max(0, sag - |rise|)^2 / (4*sag). Where it is not positive, nothing is missed.
LANE_FUNCTION Bracket bracket_step(Bracket later, Real index, Real before, Real after, Real sag)
{
    Real top = real_max(before, after), slack = real_max(sag - real_abs(after - before), real(0.0f));
    Mask may_cross = is_less(real(0.0f), real_max(top, real_fused(slack, slack, 4.0f * sag * top)));
    later.index = real_select(may_cross, index, later.index);
    later.before = real_select(may_cross, before, later.before);
    later.after = real_select(may_cross, after, later.after);
    return later;
}

// Whether the step has one crossing. The secant then misses it by about a twelfth of the step at most, and a Newton
// step by a hundredth of that.
LANE_FUNCTION Mask bracket_is_tight(Bracket bracket, Real sag, float threshold)
{
    Mask straight = is_less(3.0f * sag, real_min(bracket.after - bracket.before, real(0.3f * threshold)));
    return mask_and(straight, is_less(real(0.0f), bracket.after));
}
