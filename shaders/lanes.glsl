// The lane dialect: code that compiles both as GLSL and, after server/engine/render/lanes.h, as C on vectors.
//
// A Real is one number per ray and a Mask one truth value per ray. Reals take + - * / with each other and with
// floats. Bits are 32 per ray, and take the operators of a uint. Everything else goes through the names below. Write
// literals with an `f` or a `u`, start functions with LANE_FUNCTION, and structs with LANE_STRUCT.
// In GLSL an invocation handles one ray.

precision highp float;
precision highp int;

#define LANE_FUNCTION
#define LANE_STRUCT(name) struct name

#define Real float
#define Mask bool
#define Bits uint
#define real_to_bits(whole) uint(int(whole))
#define real_from_bits(bits) float(int(bits))
#define real_as_bits floatBitsToUint
#define bits_as_real uintBitsToFloat
#define is_less(a, b) ((a) < (b))
#define mask_and(a, b) ((a) && (b))
#define mask_or(a, b) ((a) || (b))
#define mask_not(a) (!(a))
#define mask_any(a) (a)

struct Real3 {
    Real x, y, z;
};

#define to_uint(value) uint(value)
#define float_of(value) float(value)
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
