// Printing numbers without printf, eight digits at a time. Each function returns the end of its text.
#pragma once

#include <math.h>
#include <stdio.h>

#include "formats/write/records.h"

// The most bytes that printing one number touches, a separator included.
enum { DECIMAL_ROOM = 40 };

#define DECIMAL_EIGHT_PLACES 100000000u
#define EIGHT_ZEROS 0x3030303030303030u

// Each value's digits, one to a byte in reading order. Filled in at start-up.
extern uint32_t decimal_four_digits[10000];

// The same for a value below 10⁸.
ALWAYS_INLINE uint64_t eight_digits(uint32_t value)
{
    return decimal_four_digits[value / 10000] | (uint64_t)decimal_four_digits[value % 10000] << 32;
}

typedef struct Digits {
    uint64_t bytes;
    size_t count;
} Digits;

// Of a value below 10⁸, without the zeros in front.
ALWAYS_INLINE Digits digits_of(uint32_t value)
{
    uint64_t digits = eight_digits(value);
    size_t zeros = (size_t)__builtin_ctzll(digits | 1ull << 56) / 8;
    return (Digits){digits >> 8 * zeros, 8 - zeros};
}

ALWAYS_INLINE uint8_t *put_digits(uint8_t *to, Digits digits)
{
    memcpy(to, &(uint64_t){digits.bytes | EIGHT_ZEROS}, 8);
    return to + digits.count;
}

// For a value below 10¹⁶.
ALWAYS_INLINE uint8_t *put_whole(uint8_t *to, uint64_t value)
{
    if (__builtin_expect(value < DECIMAL_EIGHT_PLACES, true))
        return put_digits(to, digits_of(value));
    to = put_digits(to, digits_of(value / DECIMAL_EIGHT_PLACES));
    return put_digits(to, (Digits){eight_digits(value % DECIMAL_EIGHT_PLACES), 8});
}

// Eight decimals, without the zeros at their end. The added bit gives zero a length of 0 with no branch.
ALWAYS_INLINE uint8_t *put_decimals(uint8_t *to, uint32_t decimals)
{
    uint64_t digits = eight_digits(decimals);
    return put_digits(to, (Digits){digits, (size_t)(70 - __builtin_clzll(2 * digits + 1)) / 8});
}

// Rounds a magnitude below 10¹⁵ to at most 16 places.
ALWAYS_INLINE uint8_t *put_rounded(uint8_t *to, double magnitude, int places)
{
    static const int64_t tens[] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7, 1e8,
                                   1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16};
    int64_t whole = (int64_t)magnitude;
    int64_t fraction = (int64_t)((magnitude - (double)whole) * (double)tens[places] + 0.5);
    if (fraction == tens[places])
        return put_whole(to, whole + 1);
    to = put_whole(to, whole);
    *to = '.';
    to += fraction != 0;
    if (places <= 8)
        return put_decimals(to, fraction * tens[8 - places]);
    uint64_t sixteen = fraction * tens[16 - places];
    uint32_t high = sixteen / DECIMAL_EIGHT_PLACES, low = sixteen % DECIMAL_EIGHT_PLACES;
    return low ? put_decimals(put_digits(to, (Digits){eight_digits(high), 8}), low) : put_decimals(to, high);
}

// Prints origin + offset so that `offset` can be had back exactly. The mesher's multiples of 1/256 print in full.
ALWAYS_INLINE uint8_t *put_coordinate(uint8_t *to, float offset, double origin)
{
    double value = origin + offset, magnitude = fabs(value);
    uint64_t steps = magnitude < 1e15 ? (int64_t)(256 * magnitude) : 0;
    *to = '-';
    if ((double)(int64_t)steps == 256 * magnitude) {
        to = put_whole(to + (value < 0), steps / 256);
        *to = '.';
        return put_decimals(to + (steps % 256 != 0), steps % 256 * (DECIMAL_EIGHT_PLACES / 256));
    }
    uint32_t bits;
    memcpy(&bits, &offset, sizeof bits);
    // A last place worth at most half a float's own step; 1233/4096 is log₁₀ 2.
    int places = (MAX(24 + 127 - (int)(bits >> 23 & 0xFF), 0) * 1233 >> 12) + 1;
    if (!(magnitude < 1e15) || places > 16)
        return to + snprintf((char *)to, DECIMAL_ROOM, "%.*g", origin ? 17 : 9, value);
    return put_rounded(to + (value < 0), magnitude, places);
}

// Five places of a value from -1 to 1: a normal's component or a colour's.
ALWAYS_INLINE uint8_t *put_unit(uint8_t *to, float value)
{
    uint32_t steps = (uint32_t)MIN(fabsf(value) * 100000 + 0.5f, 100000.5f);
    // With a zero after them, the digits are in place but for the first, which makes way for the point.
    uint64_t digits = eight_digits(10 * steps);
    uint64_t text = (digits >> 8 & 0xFF) | (digits & ~0xFFFFull) | (EIGHT_ZEROS ^ ('0' ^ '.') << 8);
    *to = '-';
    to += value < 0;
    memcpy(to, &text, 8);
    return to + 7;
}

// Three coordinates, each after a space.
ALWAYS_INLINE uint8_t *put_point(uint8_t *to, const float *offset, const double *origin)
{
    for (int axis = 0; axis < 3; axis++)
        to = put_coordinate(put_text(to, " "), offset[axis], origin[axis]);
    return to;
}

ALWAYS_INLINE uint8_t *put_units(uint8_t *to, const float *values)
{
    for (int axis = 0; axis < 3; axis++)
        to = put_unit(put_text(to, " "), values[axis]);
    return to;
}
