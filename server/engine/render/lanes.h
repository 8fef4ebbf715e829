// The lane dialect in C, where a Real holds eight rays. shaders/lanes.glsl describes the dialect.
// For *.simd.c files, which include this and then the shader source.
#pragma once

#include "base/simd.h"

#define LANE_FUNCTION ALWAYS_INLINE
#define LANE_STRUCT(name)                                                                                              \
    typedef struct name name;                                                                                          \
    struct name

typedef F32x8 Real;
typedef I32x8 Mask;
typedef U32x8 Bits;
typedef unsigned int uint;

typedef struct Real3 {
    Real x, y, z;
} Real3;

#define to_uint(value) ((uint)(value))
#define float_of(value) ((float)(value))
#define real(value) f32x8_all(value)
#define real3(x, y, z) ((Real3){x, y, z})
#define real_min f32x8_min
#define real_max f32x8_max
#define real_abs f32x8_abs
#define real_sqrt f32x8_sqrt
#define real_floor f32x8_floor
#define real_fused f32x8_fused
#define real_clamp f32x8_clamp
#define real_mix f32x8_mix
#define real_to_bits(whole) ((Bits)f32x8_to_int(whole))
#define real_from_bits(bits) f32x8_from_int((I32x8)(bits))
#define real_as_bits(value) ((Bits)(value))
#define bits_as_real(bits) ((Real)(bits))
#define real_select f32x8_select
#define real_where(mask, value) ((Real)((mask) & (Mask)(value)))

#define is_less(a, b) WHERE(a, <, b)
#define mask_and(a, b) ((a) & (b))
#define mask_or(a, b) ((a) | (b))
#define mask_not(a) (~(a))
#define mask_any(a) (i32x8_bits(a) != 0)
