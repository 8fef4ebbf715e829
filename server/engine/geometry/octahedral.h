// Directions in 32 bits: projected onto an octahedron whose lower half is folded out. Meyer et al., "On
// Floating-Point Normal Vectors", 2010.
//
// The low half holds x and the high half z, each signed. Straight up is zero, so level ground packs small.
#pragma once

#include "base/simd.h"

enum { OCTAHEDRAL_ONE = 32767 };

typedef struct Directions {
    F32x8 at[3];
} Directions;

ALWAYS_INLINE F32x8 directions_span(Directions d)
{
    return f32x8_abs(d.at[0]) + f32x8_abs(d.at[1]) + f32x8_abs(d.at[2]);
}

ALWAYS_INLINE void octahedral_fold(I32x8 below, F32x8 *u, F32x8 *v)
{
    F32x8 folded_u = f32x8_with_sign(OCTAHEDRAL_ONE - f32x8_abs(*v), *u);
    *v = f32x8_select(below, f32x8_with_sign(OCTAHEDRAL_ONE - f32x8_abs(*u), *v), *v);
    *u = f32x8_select(below, folded_u, *u);
}

ALWAYS_INLINE U32x8 octahedral_round(F32x8 value)
{
    return (U32x8)f32x8_to_int(f32x8_floor(value + 0.5f));
}

// directions_span() must be finite and above 1e-30.
ALWAYS_INLINE U32x8 octahedral_pack(Directions d)
{
    F32x8 scale = OCTAHEDRAL_ONE / directions_span(d), u = d.at[0] * scale, v = d.at[2] * scale;
    octahedral_fold(WHERE(d.at[1], <, 0), &u, &v);
    return (octahedral_round(u) & 0xFFFF) | octahedral_round(v) << 16;
}

// Never zero, and not of unit length.
ALWAYS_INLINE Directions octahedral_unpack(U32x8 packed)
{
    F32x8 u = f32x8_from_int((I32x8)(packed << 16) >> 16), v = f32x8_from_int((I32x8)packed >> 16);
    F32x8 height = OCTAHEDRAL_ONE - f32x8_abs(u) - f32x8_abs(v);
    octahedral_fold(WHERE(height, <, 0), &u, &v);
    return (Directions){{u, height, v}};
}

ALWAYS_INLINE Directions directions_normalize(Directions d)
{
    F32x8 scale = 1 / f32x8_sqrt(d.at[0] * d.at[0] + d.at[1] * d.at[1] + d.at[2] * d.at[2]);
    return (Directions){{d.at[0] * scale, d.at[1] * scale, d.at[2] * scale}};
}
