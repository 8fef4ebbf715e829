// The lane dialect: code that compiles both as GLSL and, after server/engine/render/lanes.h, as eight-lane C.
//
// A Real is one number per ray and a Mask one truth value per ray. Reals take + - * / with each other and with
// floats. Bits are 32 per ray, and take the operators of a uint. Everything else goes through the names below. Write
// literals with an `f` or a `u`, and start functions with LANE_FUNCTION.
// An invocation handles one ray, or four if FOUR_LANES is defined, and then has no Bits.

precision highp float;
precision highp int;

#define LANE_FUNCTION

#ifdef FOUR_LANES
#define Real vec4
#define Mask bvec4
#define is_less(a, b) lessThan(Real(a), Real(b))
#define mask_and(a, b) bvec4(uvec4(a) & uvec4(b))
#define mask_or(a, b) bvec4(uvec4(a) | uvec4(b))
#define mask_not(a) not(a)
#define mask_any(a) any(a)
#else
#define Real float
#define Mask bool
#define Bits uint
#define real_to_bits(whole) uint(int(whole))
#define real_from_bits(bits) float(int(bits))
#define is_less(a, b) ((a) < (b))
#define mask_and(a, b) ((a) && (b))
#define mask_or(a, b) ((a) || (b))
#define mask_not(a) (!(a))
#define mask_any(a) (a)
#endif

struct Real3 {
    Real x, y, z;
};

#define to_uint(value) uint(value)
#define real(value) Real(value)
#define real3(x, y, z) Real3(x, y, z)
#define real_min min
#define real_max max
#define real_abs abs
#define real_sqrt sqrt
#define real_floor floor
#define real_fused(a, b, c) ((a) * (b) + (c))
#define real_clamp clamp
#define real_mix mix
#define real_select(mask, yes, no) mix(no, yes, mask)
#define real_where(mask, value) mix(Real(0.0), value, mask)
