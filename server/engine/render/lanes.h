// The lane dialect in C, where a Real holds the rays of an F32xN. shaders/lanes.glsl describes the dialect.
// For *.simd.c files, which include this and then the shader source.
#pragma once

#include "base/wide.h"

#define LANE_FUNCTION ALWAYS_INLINE
#define LANE_STRUCT(name)                                                                                              \
    typedef struct name name;                                                                                          \
    struct name

typedef F32xN Real;
typedef WideMask Mask;
typedef U32xN Bits;
typedef unsigned int uint;

typedef struct Real3 {
    Real x, y, z;
} Real3;

#define to_uint(value) ((uint)(value))
#define float_of(value) ((float)(value))
#define real(value) f32xn_all(value)
#define real3(x, y, z) ((Real3){x, y, z})
#define real_min f32xn_min
#define real_max f32xn_max
#define real_abs f32xn_abs
#define real_sqrt f32xn_sqrt
#define real_floor f32xn_floor
#define real_fused f32xn_fused
#define real_clamp f32xn_clamp
#define real_mix f32xn_mix
#define real_to_bits(whole) ((Bits)f32xn_to_int(whole))
#define real_from_bits(bits) f32xn_from_int((I32xN)(bits))
#define real_as_bits(value) ((Bits)(value))
#define bits_as_real(bits) ((Real)(bits))
#define real_select f32xn_select
#define real_where f32xn_where
#define real_load(from) ((Real)i32xn_load(from))
#define real_store(to, value) i32xn_store(to, (I32xN)(value))

#define is_less f32xn_less
#define mask_and wide_mask_and
#define mask_or wide_mask_or
#define mask_not wide_mask_not
#define mask_any(a) (wide_mask_bits(a) != 0)

ALWAYS_INLINE Mask first_lanes(size_t count)
{
    return mask_not(i32xn_above(WIDE_INDICES, (int32_t)count - 1));
}

// Stores as many lanes as there is room for.
ALWAYS_INLINE void store_lanes(void *to, I32xN lanes, size_t room)
{
    if (room >= WIDE_LANES)
        i32xn_store(to, lanes);
    else
        memcpy(to, &(I32xN[]){lanes}, sizeof(int32_t) * room);
}
