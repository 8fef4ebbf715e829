// Eight-lane vectors, and the choice of instruction set at run time. Only this and wide.h hold intrinsics.
//
// A kernel is written once, in a *.simd.c file that the build compiles for each instruction set:
//
//     SIMD_DECLARE(void, row_scale, (float *row, size_t count));    in a header
//     void SIMD(row_scale)(float *row, size_t count) { … }          in the *.simd.c file
//     SIMD(row_scale)(row, count);                                  anywhere
//
// Every operation but f32x8_fused() gives the same bits on every instruction set, unless the Makefile lets a file fuse.
#pragma once

#include <math.h>
#include <string.h>

#include "base/macros.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// Set at start-up; ISOFORGE_SIMD=baseline in the environment clears it.
extern bool simd_use_avx2;

#define SIMD_DECLARE(result, name, parameters)                                                                         \
    result name##_baseline parameters;                                                                                 \
    result name##_avx2 parameters

#define SIMD_PASTE(name, level) name##_##level
#define SIMD_AT(name, level) SIMD_PASTE(name, level)
#if defined(SIMD_LEVEL)
#define SIMD(name) SIMD_AT(name, SIMD_LEVEL)
#elif defined(__x86_64__)
#define SIMD(name) (simd_use_avx2 ? name##_avx2 : name##_baseline)
#else
#define SIMD(name) name##_baseline
#endif

enum { LANES = 8 };

typedef float F32x8 __attribute__((vector_size(32)));
typedef int32_t I32x8 __attribute__((vector_size(32))); // Also a comparison's result: -1 or 0 in each lane.
typedef uint32_t U32x8 __attribute__((vector_size(32)));
typedef float F32x4 __attribute__((vector_size(16)));
typedef int32_t I32x4 __attribute__((vector_size(16)));
typedef double F64x4 __attribute__((vector_size(32)));
typedef double F64x8 __attribute__((vector_size(64)));
typedef uint8_t U8x8 __attribute__((vector_size(8)));

#define LANE_INDICES ((I32x8){0, 1, 2, 3, 4, 5, 6, 7})
#define EACH_LANE(lane) for (int lane = 0; lane < LANES; lane++)

// Where registers hold four lanes, as with NEON and SSE2, GCC does arithmetic in two halves, but compares lane by lane.
// So `a < b` is written WHERE(a, <, b) wherever speed matters. Either side may be a plain number.
#ifdef __AVX2__
#define WHERE(a, relation, b) ((a)relation(b))
#else
#define HALVES(Whole)                                                                                                  \
    union {                                                                                                            \
        Whole whole;                                                                                                   \
        __typeof__((Whole){0}[0]) __attribute__((vector_size(16))) half[2];                                            \
    }
#define WHERE(a, relation, b)                                                                                          \
    ({                                                                                                                 \
        __typeof__((a) - (b)) zeros_ = {0};                                                                            \
        HALVES(__typeof__(zeros_)) a_ = {(a)-zeros_}, b_ = {(b)-zeros_};                                               \
        (HALVES(I32x8)){.half = {a_.half[0] relation b_.half[0], a_.half[1] relation b_.half[1]}}.whole;               \
    })
#endif

ALWAYS_INLINE F32x8 f32x8_all(float value)
{
    return (F32x8){value, value, value, value, value, value, value, value};
}

ALWAYS_INLINE I32x8 i32x8_all(int32_t value)
{
    return (I32x8){0} + value;
}

// Loads and stores need no alignment.
ALWAYS_INLINE F32x8 f32x8_load(const float *from)
{
    F32x8 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

ALWAYS_INLINE void f32x8_store(float *to, F32x8 lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

ALWAYS_INLINE I32x8 i32x8_load(const void *from)
{
    I32x8 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

ALWAYS_INLINE void i32x8_store(void *to, I32x8 lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

ALWAYS_INLINE F32x8 f32x8_from_int(I32x8 lanes)
{
    return __builtin_convertvector(lanes, F32x8);
}

// Rounds toward zero. Each lane must fit an int32.
ALWAYS_INLINE I32x8 f32x8_to_int(F32x8 lanes)
{
    return __builtin_convertvector(lanes, I32x8);
}

ALWAYS_INLINE I32x8 i32x8_select(I32x8 mask, I32x8 yes, I32x8 no)
{
#ifdef __AVX2__
    return (I32x8)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)mask);
#else
    return (mask & yes) | (~mask & no);
#endif
}

ALWAYS_INLINE F32x8 f32x8_select(I32x8 mask, F32x8 yes, F32x8 no)
{
    return (F32x8)i32x8_select(mask, (I32x8)yes, (I32x8)no);
}

// Both give `b` where either lane is NaN.
ALWAYS_INLINE F32x8 f32x8_min(F32x8 a, F32x8 b)
{
#ifdef __AVX2__
    return _mm256_min_ps(a, b);
#else
    return f32x8_select(WHERE(a, <, b), a, b);
#endif
}

ALWAYS_INLINE F32x8 f32x8_max(F32x8 a, F32x8 b)
{
#ifdef __AVX2__
    return _mm256_max_ps(a, b);
#else
    return f32x8_select(WHERE(a, >, b), a, b);
#endif
}

// NaN becomes `low`.
ALWAYS_INLINE F32x8 f32x8_clamp(F32x8 lanes, float low, float high)
{
    return f32x8_min(f32x8_max(lanes, f32x8_all(low)), f32x8_all(high));
}

// `from` where `share` is 0, and `to` where it is 1.
ALWAYS_INLINE F32x8 f32x8_mix(F32x8 from, F32x8 to, F32x8 share)
{
    return from + share * (to - from);
}

// Rises from 0 to 1 as `lanes` do, and is level outside that range and at its ends.
ALWAYS_INLINE F32x8 f32x8_smoothstep(F32x8 lanes)
{
    lanes = f32x8_clamp(lanes, 0, 1);
    return lanes * lanes * (3 - 2 * lanes);
}

ALWAYS_INLINE F32x8 f32x8_abs(F32x8 lanes)
{
    return (F32x8)((I32x8)lanes & INT32_MAX);
}

ALWAYS_INLINE F32x8 f32x8_sqrt(F32x8 lanes)
{
#ifdef __AVX2__
    return _mm256_sqrt_ps(lanes);
#else
    EACH_LANE (lane)
        lanes[lane] = sqrtf(lanes[lane]);
    return lanes;
#endif
}

ALWAYS_INLINE F32x8 f32x8_floor(F32x8 lanes)
{
#ifdef __AVX2__
    return _mm256_floor_ps(lanes);
#else
    // From 2^23 on, every float is whole. Rounding down never changes the sign, even of -0.
    I32x8 small = WHERE(f32x8_abs(lanes), <, 0x1p23f);
    F32x8 cut = f32x8_from_int(f32x8_to_int((F32x8)(small & (I32x8)lanes)));
    cut += f32x8_from_int(WHERE(cut, >, lanes));
    return f32x8_select(small, (F32x8)((I32x8)cut | ((I32x8)lanes & INT32_MIN)), lanes);
#endif
}

ALWAYS_INLINE F64x8 f64x8_floor(F64x8 lanes)
{
#ifdef __AVX2__
    union {
        F64x8 whole;
        __m256d halves[2];
    } parts = {lanes};
    parts.halves[0] = _mm256_floor_pd(parts.halves[0]);
    parts.halves[1] = _mm256_floor_pd(parts.halves[1]);
    return parts.whole;
#else
    EACH_LANE (lane)
        lanes[lane] = floor(lanes[lane]);
    return lanes;
#endif
}

// Lane i is first + i·step.
ALWAYS_INLINE F64x8 f64x8_steps(double first, double step)
{
    return first + (F64x8){0, 1, 2, 3, 4, 5, 6, 7} * step;
}

// a·b + c, in one rounding where the processor can. For pictures only: meshes must not depend on that.
ALWAYS_INLINE F32x8 f32x8_fused(F32x8 a, F32x8 b, F32x8 c)
{
#ifdef __FMA__
    return _mm256_fmadd_ps(a, b, c);
#else
    return a * b + c;
#endif
}

// One bit per lane of a comparison's result, lane 0 lowest.
ALWAYS_INLINE unsigned i32x8_bits(I32x8 mask)
{
#ifdef __AVX2__
    return (unsigned)_mm256_movemask_ps((__m256)mask);
#else
    HALVES(I32x8) weighted = {mask & 1 << LANE_INDICES};
    I32x4 bits = weighted.half[0] | weighted.half[1];
    return (unsigned)(bits[0] + bits[1] + bits[2] + bits[3]);
#endif
}

// The widest vector that the processor compares in one piece.
#ifdef __AVX2__
enum { REGISTER_BYTES = 32 };
#else
enum { REGISTER_BYTES = 16 };
#endif
typedef uint64_t RegisterBits __attribute__((vector_size(REGISTER_BYTES)));

// As i32x8_bits(), for a register of lanes of any size.
ALWAYS_INLINE uint32_t register_bits(RegisterBits mask, size_t lane_bytes)
{
#ifdef __AVX2__
    if (lane_bytes == 2)
        return (uint32_t)_mm_movemask_epi8(
            _mm_packs_epi16(_mm256_castsi256_si128((__m256i)mask), _mm256_extracti128_si256((__m256i)mask, 1)));
    if (lane_bytes == 1)
        return (uint32_t)_mm256_movemask_epi8((__m256i)mask);
    return (uint32_t)(lane_bytes == 4 ? _mm256_movemask_ps((__m256)mask) : _mm256_movemask_pd((__m256d)mask));
#else
    // Lane i of a word keeps its bit i, and a multiplication adds all the lanes up in the highest.
    size_t lanes = 8 / lane_bytes, lane_bits = 8 * lane_bytes;
    uint64_t ones = 0, own_bits = 0;
    for (size_t i = 0; i < lanes; i++) {
        ones |= (uint64_t)1 << i * lane_bits;
        own_bits |= (uint64_t)1 << (i * lane_bits + i);
    }
    mask &= own_bits;
    return (uint32_t)(mask[0] * ones >> (64 - lane_bits) | mask[1] * ones >> (64 - lane_bits) << lanes);
#endif
}

// A bit for each number of a register that is loaded from `numbers`, lowest first, set where it is above `threshold`.
#define REGISTER_ABOVE(Type, numbers, threshold)                                                                       \
    ({                                                                                                                 \
        Type __attribute__((vector_size(REGISTER_BYTES))) lanes_;                                                      \
        memcpy(&lanes_, (const char *)(numbers), sizeof lanes_);                                                       \
        register_bits((RegisterBits)(lanes_ > (threshold)), sizeof(Type));                                             \
    })

// Bits `first` and `first` + 1 of each of four words, side by side, with the first word's lowest.
ALWAYS_INLINE unsigned u64x4_bit_pairs(const uint64_t words[4], uint64_t first)
{
#ifdef __AVX2__
    __m256i all = _mm256_setr_epi64x((int64_t)words[0], (int64_t)words[1], (int64_t)words[2], (int64_t)words[3]);
    __m256i twice = _mm256_shuffle_epi32(_mm256_srl_epi64(all, _mm_cvtsi64_si128((int64_t)first)), 0xA0);
    return i32x8_bits((I32x8)((U32x8)twice << (U32x8){31, 30, 31, 30, 31, 30, 31, 30}));
#else
    return (words[0] >> first & 3) +
           4 * ((words[1] >> first & 3) + 4 * ((words[2] >> first & 3) + 4 * (words[3] >> first & 3)));
#endif
}

// For each set of lanes, their numbers in order, four bits to each.
extern uint32_t simd_lanes_in_set[256];

// Stores the lanes where `mask` is set, one after another, and returns how many. It may write all eight places.
ALWAYS_INLINE size_t i32x8_store_where(uint32_t *to, I32x8 lanes, I32x8 mask)
{
#ifdef __AVX2__
    unsigned set = i32x8_bits(mask);
    U32x8 order = ((U32x8){0} + simd_lanes_in_set[set]) >> (U32x8)(4 * LANE_INDICES);
    i32x8_store(to, (I32x8)_mm256_permutevar8x32_epi32((__m256i)lanes, (__m256i)order));
    return (size_t)__builtin_popcount(set);
#else
    ptrdiff_t count = 0;
    EACH_LANE (lane) {
        to[count] = (uint32_t)lanes[lane];
        count -= mask[lane];
    }
    return (size_t)count;
#endif
}

// Lane i is the float at `base` + offsets[i] bytes, at any alignment.
ALWAYS_INLINE F32x8 f32x8_gather_bytes(const char *base, const int32_t offsets[LANES])
{
    float at[LANES];
    EACH_LANE (lane)
        memcpy(&at[lane], base + offsets[lane], sizeof(float));
    return (F32x8){at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]};
}

// Lane i of out[k] is the k-th of the 1, 2 or 4 words at `base` + offsets[i] bytes, at any alignment.
ALWAYS_INLINE void i32x8_gather_words(const char *base, const int32_t offsets[LANES], int count, I32x8 out[4])
{
#ifdef __AVX2__
    // Lanes i and i + 4 share a register. A load that fills every lane, and a blend, are cheaper than a lane's
    // insertion.
    __m256 pairs[4];
    for (int i = 0; i < 4; i++) {
        const char *low = base + offsets[i], *high = base + offsets[i + 4];
        if (count == 1)
            pairs[i] = _mm256_blend_ps((__m256)_mm256_broadcastd_epi32(_mm_loadu_si32(low)),
                                       (__m256)_mm256_broadcastd_epi32(_mm_loadu_si32(high)), 0xF0);
        else if (count == 2)
            pairs[i] = _mm256_blend_ps((__m256)_mm256_broadcastq_epi64(_mm_loadu_si64(low)),
                                       (__m256)_mm256_broadcastq_epi64(_mm_loadu_si64(high)), 0xF0);
        else
            pairs[i] = (__m256)_mm256_loadu2_m128i((const __m128i_u *)high, (const __m128i_u *)low);
    }
    __m256 a = pairs[0], b = pairs[1], c = pairs[2], d = pairs[3];
    if (count == 1) {
        out[0] = (I32x8)_mm256_blend_ps(_mm256_blend_ps(a, b, 0xAA), _mm256_blend_ps(c, d, 0xAA), 0xCC);
    } else if (count == 2) {
        __m256 ab = _mm256_blend_ps(a, b, 0xCC), cd = _mm256_blend_ps(c, d, 0xCC);
        out[0] = (I32x8)_mm256_shuffle_ps(ab, cd, 0x88);
        out[1] = (I32x8)_mm256_shuffle_ps(ab, cd, 0xDD);
    } else {
        __m256 ab_low = _mm256_shuffle_ps(a, b, 0x44), ab_high = _mm256_shuffle_ps(a, b, 0xEE);
        __m256 cd_low = _mm256_shuffle_ps(c, d, 0x44), cd_high = _mm256_shuffle_ps(c, d, 0xEE);
        out[0] = (I32x8)_mm256_shuffle_ps(ab_low, cd_low, 0x88);
        out[1] = (I32x8)_mm256_shuffle_ps(ab_low, cd_low, 0xDD);
        out[2] = (I32x8)_mm256_shuffle_ps(ab_high, cd_high, 0x88);
        out[3] = (I32x8)_mm256_shuffle_ps(ab_high, cd_high, 0xDD);
    }
#else
    typedef int32_t Word __attribute__((aligned(1), may_alias));
    const Word *at[LANES];
    EACH_LANE (lane)
        at[lane] = (const Word *)(base + offsets[lane]);
    for (int k = 0; k < count; k++)
        out[k] = (I32x8){at[0][k], at[1][k], at[2][k], at[3][k], at[4][k], at[5][k], at[6][k], at[7][k]};
#endif
}

// Lane i of the result is lanes[order[i] & 7].
ALWAYS_INLINE I32x8 i32x8_permute(I32x8 lanes, I32x8 order)
{
#ifdef __AVX2__
    return (I32x8)_mm256_permutevar8x32_epi32((__m256i)lanes, (__m256i)order);
#else
    I32x8 result;
    EACH_LANE (lane)
        result[lane] = lanes[order[lane] & 7];
    return result;
#endif
}

// Plain loads: the gather instruction is slower on most processors that have it.
ALWAYS_INLINE F32x8 f32x8_gather(const float *base, I32x8 at)
{
    return (F32x8){base[at[0]], base[at[1]], base[at[2]], base[at[3]],
                   base[at[4]], base[at[5]], base[at[6]], base[at[7]]};
}

ALWAYS_INLINE I32x8 i32x8_clamp(I32x8 lanes, int32_t low, int32_t high)
{
    lanes = i32x8_select(WHERE(lanes, <, low), i32x8_all(low), lanes);
    return i32x8_select(WHERE(lanes, >, high), i32x8_all(high), lanes);
}

ALWAYS_INLINE I32x8 i32x8_load_bytes(const uint8_t *from)
{
#ifdef __AVX2__
    return (I32x8)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#else
    return (I32x8){from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7]};
#endif
}

ALWAYS_INLINE I32x8 i32x8_load_shorts(const uint16_t *from)
{
#ifdef __AVX2__
    return (I32x8)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u *)from));
#else
    return (I32x8){from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7]};
#endif
}

// The size of `magnitude` with the sign of `sign`.
ALWAYS_INLINE F32x8 f32x8_with_sign(F32x8 magnitude, F32x8 sign)
{
    return (F32x8)((I32x8)f32x8_abs(magnitude) | ((I32x8)sign & INT32_MIN));
}

// Loads 24 floats: x, y and z of lane 0, then of lane 1, and so on.
ALWAYS_INLINE void f32x8_load_xyz(const float *from, F32x8 *x, F32x8 *y, F32x8 *z)
{
    // Across three vectors, each axis takes every lane once; two blends collect it and a permutation sorts it.
    I32x8 a = i32x8_load(from), b = i32x8_load(from + LANES), c = i32x8_load(from + 2 * LANES);
    I32x8 zeros = LANE_INDICES % 3 == 0, ones = LANE_INDICES % 3 == 1, order = LANE_INDICES * 3;
    *x = (F32x8)i32x8_permute(i32x8_select(zeros, a, i32x8_select(ones, b, c)), order);
    *y = (F32x8)i32x8_permute(i32x8_select(zeros, c, i32x8_select(ones, a, b)), order + 1);
    *z = (F32x8)i32x8_permute(i32x8_select(zeros, b, i32x8_select(ones, c, a)), order + 2);
}

// Stores 24 floats in the same order.
ALWAYS_INLINE void f32x8_store_xyz(float *to, F32x8 x, F32x8 y, F32x8 z)
{
#ifdef __AVX2__
    // Each value moves to the lane that it takes in its output vector; blends then pick among the three.
    __m256 xs = _mm256_permutevar8x32_ps(x, _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5));
    __m256 ys = _mm256_permutevar8x32_ps(y, _mm256_setr_epi32(5, 0, 3, 6, 1, 4, 7, 2));
    __m256 zs = _mm256_permutevar8x32_ps(z, _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7));
    f32x8_store(to, _mm256_blend_ps(_mm256_blend_ps(xs, ys, 0x92), zs, 0x24));
    f32x8_store(to + 8, _mm256_blend_ps(_mm256_blend_ps(xs, ys, 0x24), zs, 0x49));
    f32x8_store(to + 16, _mm256_blend_ps(_mm256_blend_ps(xs, ys, 0x49), zs, 0x92));
#else
    EACH_LANE (lane) {
        to[3 * lane] = x[lane];
        to[3 * lane + 1] = y[lane];
        to[3 * lane + 2] = z[lane];
    }
#endif
}
