// Vectors of sixteen lanes with AVX-512, and of eight elsewhere, for the kernels that arithmetic limits.
//
// Such a kernel is written once, in a *.wide.simd.c file, which the build also compiles for AVX-512:
//
//     WIDE_DECLARE(void, row_scale, (float *row, size_t count));    in a header
//     void WIDE(row_scale)(float *row, size_t count) { … }          in the *.wide.simd.c file
//     WIDEST(row_scale)(row, count);                                anywhere
//
// In every other file an F32xN is an F32x8, so functions on these types can be shared with eight-lane kernels.
// Each operation gives the bits of its namesake in simd.h.
#pragma once

#include "base/simd.h"

// Set at start-up from Ice Lake and Zen 4 on; ISOFORGE_SIMD=avx2 in the environment clears it.
// It counts only while simd_use_avx2 is set.
extern bool simd_use_avx512;

#define WIDE_DECLARE(result, name, parameters)                                                                         \
    SIMD_DECLARE(result, name, parameters);                                                                            \
    result name##_avx512 parameters

#if defined(__x86_64__)
#define WIDEST(name) (!simd_use_avx2 ? name##_baseline : simd_use_avx512 ? name##_avx512 : name##_avx2)
#else
#define WIDEST(name) name##_baseline
#endif

#ifdef SIMD_AVX512
#define WIDE(name) name##_avx512
enum { WIDE_PARTS = 2 };
#else
#define WIDE(name) SIMD(name)
enum { WIDE_PARTS = 1 };
#endif

enum { WIDE_LANES = LANES * WIDE_PARTS, WIDEST_LANES = 16 };

typedef float F32xN __attribute__((vector_size(32 * WIDE_PARTS)));
typedef int32_t I32xN __attribute__((vector_size(32 * WIDE_PARTS)));
typedef uint32_t U32xN __attribute__((vector_size(32 * WIDE_PARTS)));

// Where each eight lanes of a vector lie in an array. They may be the same eight, if they hold the same values.
typedef struct WideIndex {
    ptrdiff_t part[WIDE_PARTS];
} WideIndex;

ALWAYS_INLINE WideIndex wide_index_times(WideIndex index, ptrdiff_t factor)
{
    for (int i = 0; i < WIDE_PARTS; i++)
        index.part[i] *= factor;
    return index;
}

#ifdef SIMD_AVX512
#define f32xn_all(value) ((F32xN)_mm512_set1_ps(value))
#define f32xn_min(a, b) ((F32xN)_mm512_min_ps(a, b))
#define f32xn_max(a, b) ((F32xN)_mm512_max_ps(a, b))
#define f32xn_abs(lanes) ((F32xN)_mm512_abs_ps(lanes))
#define f32xn_sqrt _mm512_sqrt_ps
#define f32xn_floor _mm512_floor_ps
#define f32xn_fused _mm512_fmadd_ps
#define f32xn_from_int(lanes) __builtin_convertvector(lanes, F32xN)
#define f32xn_to_int(lanes) __builtin_convertvector(lanes, I32xN)
#define f32xn_clamp(lanes, low, high) f32xn_min(f32xn_max(lanes, f32xn_all(low)), f32xn_all(high))

ALWAYS_INLINE F32xN f32xn_mix(F32xN from, F32xN to, F32xN share)
{
    return from + share * (to - from);
}

ALWAYS_INLINE F32xN f32xn_smoothstep(F32xN lanes)
{
    lanes = f32xn_clamp(lanes, 0, 1);
    return lanes * lanes * (3 - 2 * lanes);
}

ALWAYS_INLINE F32xN f32xn_with_sign(F32xN magnitude, F32xN sign)
{
    return (F32xN)((I32xN)f32xn_abs(magnitude) | ((I32xN)sign & INT32_MIN));
}

typedef __mmask16 WideMask;

ALWAYS_INLINE WideMask i32xn_above(I32xN lanes, int32_t threshold)
{
    return _mm512_cmpgt_epi32_mask((__m512i)lanes, _mm512_set1_epi32(threshold));
}

#define wide_mask_not _knot_mask16
#define wide_mask_or _kor_mask16
#define wide_mask_and _kand_mask16
#define wide_mask_bits(mask) ((unsigned)(mask))
#define f32xn_less(a, b) _mm512_cmp_ps_mask((a) - (F32xN){0}, (b) - (F32xN){0}, _CMP_LT_OQ) // Either may be a float.
#define f32xn_select(mask, yes, no) ((F32xN)_mm512_mask_blend_ps(mask, no, yes))
#define f32xn_where(mask, lanes) ((F32xN)_mm512_maskz_mov_ps(mask, lanes))
#define i32xn_permute(lanes, order) ((I32xN)_mm512_permutexvar_epi32((__m512i)(order), (__m512i)(lanes)))
#define WIDE_INDICES ((I32xN){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

// The product with 0 outside `mask`, and inside it with -1 where the top bit of `sign` is set, or else with 1.
ALWAYS_INLINE F32xN f32xn_times_unit(F32xN lanes, U32xN sign, WideMask mask)
{
    enum { A_XOR_B_AND_C = 0x78 };
    return (F32xN)_mm512_maskz_ternarylogic_epi32(mask, (__m512i)lanes, (__m512i)sign, _mm512_set1_epi32(INT32_MIN),
                                                  A_XOR_B_AND_C);
}

ALWAYS_INLINE bool u32xn_differ(U32xN a, U32xN b)
{
    return _mm512_cmpneq_epi32_mask((__m512i)a, (__m512i)b) != 0;
}

ALWAYS_INLINE F32xN f32xn_from_parts(const F32x8 parts[WIDE_PARTS])
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(parts[0]), parts[1], 1);
}

ALWAYS_INLINE F32x8 f32xn_part(F32xN lanes, int part)
{
    return part ? _mm512_extractf32x8_ps(lanes, 1) : _mm512_castps512_ps256(lanes);
}

// __builtin_shufflevector() for each eight lanes by themselves.
#define f32xn_shuffle_parts(a, b, ...)                                                                                 \
    __builtin_shufflevector(a, b, PART_ORDER(0, __VA_ARGS__), PART_ORDER(8, __VA_ARGS__))
#define PART_ORDER(first, a, b, c, d, e, f, g, h)                                                                      \
    PART_LANE(first, a), PART_LANE(first, b), PART_LANE(first, c), PART_LANE(first, d), PART_LANE(first, e),           \
        PART_LANE(first, f), PART_LANE(first, g), PART_LANE(first, h)
#define PART_LANE(first, lane) ((first) + (lane) + (lane) / 8 * 8)

ALWAYS_INLINE size_t i32xn_store_where(uint32_t *to, I32xN lanes, WideMask mask)
{
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(mask, (__m512i)lanes));
    return (size_t)__builtin_popcount(mask);
}
#else
#define f32xn_all f32x8_all
#define f32xn_min f32x8_min
#define f32xn_max f32x8_max
#define f32xn_abs f32x8_abs
#define f32xn_sqrt f32x8_sqrt
#define f32xn_floor f32x8_floor
#define f32xn_fused f32x8_fused
#define f32xn_from_int f32x8_from_int
#define f32xn_to_int f32x8_to_int
#define f32xn_clamp f32x8_clamp
#define f32xn_mix f32x8_mix
#define f32xn_smoothstep f32x8_smoothstep
#define f32xn_with_sign f32x8_with_sign

typedef I32x8 WideMask;

ALWAYS_INLINE WideMask i32xn_above(I32xN lanes, int32_t threshold)
{
    return WHERE(lanes, >, threshold);
}

#define wide_mask_not(mask) (~(mask))
#define wide_mask_or(a, b) ((a) | (b))
#define wide_mask_and(a, b) ((a) & (b))
#define wide_mask_bits i32x8_bits
#define f32xn_less(a, b) WHERE(a, <, b)
#define f32xn_select f32x8_select
#define f32xn_where(mask, lanes) ((F32xN)((mask) & (WideMask)(lanes)))
#define i32xn_permute i32x8_permute
#define WIDE_INDICES LANE_INDICES

ALWAYS_INLINE F32xN f32xn_times_unit(F32xN lanes, U32xN sign, WideMask mask)
{
    return (F32xN)(((I32xN)lanes ^ ((I32xN)sign & INT32_MIN)) & mask);
}

ALWAYS_INLINE bool u32xn_differ(U32xN a, U32xN b)
{
    return i32x8_bits(WHERE(a, !=, b)) != 0;
}

#define f32xn_from_parts(parts) ((parts)[0])
#define f32xn_part(lanes, part) (lanes)
#define f32xn_shuffle_parts __builtin_shufflevector
#define i32xn_store_where i32x8_store_where
#endif

#define EACH_PART(part) _Pragma("GCC unroll 2") for (int part = 0; part < WIDE_PARTS; part++)

// The F32xN whose parts have the bits of `eight`, an expression in `part`.
#define FROM_PARTS(part, eight)                                                                                        \
    ({                                                                                                                 \
        F32x8 parts_[WIDE_PARTS];                                                                                      \
        EACH_PART (part)                                                                                               \
            parts_[part] = (F32x8)(eight);                                                                             \
        f32xn_from_parts(parts_);                                                                                      \
    })

#define i32xn_part(lanes, part) ((I32x8)f32xn_part((F32xN)(lanes), part))

ALWAYS_INLINE F32xN f32xn_load(const float *from, WideIndex at)
{
    return FROM_PARTS(i, f32x8_load(from + at.part[i]));
}

ALWAYS_INLINE void f32xn_store(float *to, WideIndex at, F32xN lanes)
{
    EACH_PART (i)
        f32x8_store(to + at.part[i], f32xn_part(lanes, i));
}

// Of lanes that all lie side by side, at any alignment.
ALWAYS_INLINE I32xN i32xn_load(const void *from)
{
    I32xN lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

ALWAYS_INLINE void i32xn_store(void *to, I32xN lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

ALWAYS_INLINE F32xN f32xn_gather(const float *base, I32xN at)
{
    return FROM_PARTS(i, f32x8_gather(base, i32xn_part(at, i)));
}

ALWAYS_INLINE void i32xn_gather_words(const char *base, const int32_t offsets[WIDE_LANES], int count, I32xN out[4])
{
    I32x8 parts[WIDE_PARTS][4];
    EACH_PART (part)
        i32x8_gather_words(base, offsets + part * LANES, count, parts[part]);
    for (int i = 0; i < count; i++)
        out[i] = (I32xN)FROM_PARTS(part, parts[part][i]);
}

ALWAYS_INLINE U32xN u32xn_load(const uint32_t *from, WideIndex at)
{
    return (U32xN)f32xn_load((const float *)from, at);
}

// Lists each set bit of `bits`, which must be below the top one: its number plus `first`, and the words'
// u64x4_bit_pairs() there. It may write WIDE_LANES places too many.
ALWAYS_INLINE void u64x4_list_bit_pairs(const uint64_t words[4], uint64_t bits, uint32_t first, uint32_t *numbers,
                                        uint16_t *pairs)
{
#ifdef SIMD_AVX512
    typedef uint8_t U8x64 __attribute__((vector_size(64)));
    typedef uint64_t U64x8 __attribute__((vector_size(64)));
    U64x8 every = (U64x8){0, 1, 2, 3, 4, 5, 6, 7} * 0x0808080808080808 + 0x0706050403020100;
    U8x64 at = (U8x64)_mm512_maskz_compress_epi8(bits, (__m512i)every), found = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m512i from = (__m512i)(at - (uint8_t)(2 * i));
        found |=
            (U8x64)_mm512_multishift_epi64_epi8(from, _mm512_set1_epi64((int64_t)words[i])) & (uint8_t)(3 << 2 * i);
    }
    for (int done = 0; done < __builtin_popcountll(bits); done += WIDE_LANES) {
        U32xN some = (U32xN)_mm512_cvtepu8_epi32(_mm512_castsi512_si128((__m512i)at));
        _mm512_storeu_si512(numbers + done, (__m512i)(some + first));
        _mm256_storeu_si256((__m256i_u *)(pairs + done), _mm256_cvtepu8_epi16(_mm512_castsi512_si128((__m512i)found)));
        at = (U8x64)_mm512_alignr_epi32((__m512i)at, (__m512i)at, 4);
        found = (U8x64)_mm512_alignr_epi32((__m512i)found, (__m512i)found, 4);
    }
#else
    // A few at a time, whether or not they are there: a loop of fewer rounds is easier to predict.
    while (bits) {
        for (int i = 0; i < REGISTER_BYTES / 8; i++, bits &= bits - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(bits | (uint64_t)1 << 63);
            *pairs++ = (uint16_t)u64x4_bit_pairs(words, bit);
            *numbers++ = first + bit;
        }
    }
#endif
}

ALWAYS_INLINE I32xN i32xn_load_shorts(const uint16_t *from)
{
#ifdef SIMD_AVX512
    return (I32xN)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i_u *)from));
#else
    return i32x8_load_shorts(from);
#endif
}
