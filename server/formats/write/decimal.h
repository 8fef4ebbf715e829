// Printing numbers without printf, eight digits at a time. Each function returns the end of its text.
#pragma once

#include <math.h>
#include <stdio.h>

#include "formats/write/records.h"

// The most bytes that printing one number touches, a separator included.
enum { DECIMAL_ROOM = 40 };

#define EIGHT_ZEROS 0x3030303030303030u

// The digits of a value below 10⁸, one to a byte in reading order. Each step halves every group of digits at once.
ALWAYS_INLINE uint64_t eight_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007Fu;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000Fu;
    return tens | (twos - 10 * tens) << 8;
}

ALWAYS_INLINE uint8_t *put_digits(uint8_t *to, uint64_t digits, int count)
{
    digits |= EIGHT_ZEROS;
    memcpy(to, &digits, 8);
    return to + count;
}

// For a value below 10¹⁶.
ALWAYS_INLINE uint8_t *put_whole(uint8_t *to, uint64_t value)
{
    bool wide = __builtin_expect(value >= 100000000, false);
    uint64_t digits = eight_digits(wide ? value / 100000000 : value);
    int zeros = __builtin_ctzll(digits | 1ull << 56) / 8;
    to = put_digits(to, digits >> 8 * zeros, 8 - zeros);
    return wide ? put_digits(to, eight_digits(value % 100000000), 8) : to;
}

// Eight decimals, without the zeros at their end.
ALWAYS_INLINE uint8_t *put_decimals(uint8_t *to, uint32_t decimals)
{
    uint64_t digits = eight_digits(decimals);
    return put_digits(to, digits, digits ? 8 - __builtin_clzll(digits) / 8 : 0);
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
    uint32_t high = sixteen / 100000000, low = sixteen % 100000000;
    return low ? put_decimals(put_digits(to, eight_digits(high), 8), low) : put_decimals(to, high);
}

// Prints origin + offset so that `offset` can be had back exactly. The mesher's multiples of 1/256 print in full.
ALWAYS_INLINE uint8_t *put_coordinate(uint8_t *to, float offset, double origin)
{
    double value = origin + offset, magnitude = fabs(value);
    uint32_t bits;
    memcpy(&bits, &offset, sizeof bits);
    // A last place worth at most half a float's own step; 1233/4096 is log₁₀ 2.
    int places = (MAX(24 + 127 - (int)(bits >> 23 & 0xFF), 0) * 1233 >> 12) + 1;
    if (magnitude < 1e15 && (double)(int64_t)(256 * magnitude) == 256 * magnitude)
        places = 8;
    if (!(magnitude < 1e15) || places > 16)
        return to + snprintf((char *)to, DECIMAL_ROOM, "%.*g", origin ? 17 : 9, value);
    *to = '-';
    return put_rounded(to + (value < 0), magnitude, places);
}

// Five places of a value from -1 to 1: a normal's component or a colour's.
ALWAYS_INLINE uint8_t *put_unit(uint8_t *to, float value)
{
    uint64_t digits = eight_digits((uint32_t)(MIN(fabsf(value), 1) * 100000 + 0.5f));
    uint64_t text = ((digits | EIGHT_ZEROS) >> 16 & 0xFF) | '.' << 8 | (digits | EIGHT_ZEROS) >> 24 << 16;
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
