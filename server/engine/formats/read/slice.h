// Taking text apart into lines, words and numbers, without copying it. All reentrant.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

// Some of a file. It has no NUL at its end.
typedef struct Slice {
    const char *at, *end;
} Slice;

// The arguments for a "%.*s" that quotes the start of a slice in a message.
#define SLICE_SHOWN(slice) (int)MIN(slice_size(slice), 40), (slice).at

// Fails as ERROR_UNREADABLE, giving the line of `file` that `where` is on.
#define slice_fail(file, where, err, ...) (slice_record_failure(file, where, err, __VA_ARGS__), error_result())
void slice_record_failure(Slice file, const char *where, Error *err, const char *format, ...) PRINTF_LIKE(4, 5);

// Fails because a whole file is shorter than what its start promises.
bool slice_fail_early(Slice file, Error *err);

ALWAYS_INLINE Slice slice_of_text(const char *text)
{
    return (Slice){text, text + strlen(text)};
}

ALWAYS_INLINE Slice slice_of_bytes(Bytes bytes)
{
    return (Slice){(const char *)bytes.data, (const char *)bytes.data + bytes.size};
}

ALWAYS_INLINE size_t slice_size(Slice slice)
{
    return (size_t)(slice.end - slice.at);
}

ALWAYS_INLINE bool slice_is_empty(Slice slice)
{
    return slice.at == slice.end;
}

// At most `size` bytes from the start.
ALWAYS_INLINE Slice slice_head(Slice slice, size_t size)
{
    return (Slice){slice.at, slice.at + MIN(size, slice_size(slice))};
}

ALWAYS_INLINE bool is_among(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

ALWAYS_INLINE bool slice_has(Slice slice, char letter)
{
    return memchr(slice.at, letter, slice_size(slice)) != NULL;
}

ALWAYS_INLINE bool slice_contains(Slice slice, const char *text)
{
    return memmem(slice.at, slice_size(slice), text, strlen(text)) != NULL;
}

ALWAYS_INLINE bool slices_equal(Slice a, Slice b)
{
    return slice_size(a) == slice_size(b) && memcmp(a.at, b.at, slice_size(a)) == 0;
}

// These two ignore case.
ALWAYS_INLINE bool slice_starts(Slice slice, const char *text)
{
    return slice_size(slice) >= strlen(text) && strncasecmp(slice.at, text, strlen(text)) == 0;
}

ALWAYS_INLINE bool slice_is(Slice slice, const char *text)
{
    return slice_size(slice) == strlen(text) && slice_starts(slice, text);
}

// Whether it is one of some words that have a '|' between them.
bool slice_is_any(Slice slice, const char *words);

// White space and control characters, line ends included.
ALWAYS_INLINE bool is_blank(char letter)
{
    return (unsigned char)letter <= ' ';
}

ALWAYS_INLINE bool is_digit(char letter)
{
    return (unsigned char)(letter - '0') <= 9;
}

ALWAYS_INLINE void slice_skip_blanks(Slice *rest)
{
    while (!slice_is_empty(*rest) && is_blank(*rest->at))
        rest->at++;
}

ALWAYS_INLINE Slice slice_trim(Slice slice)
{
    slice_skip_blanks(&slice);
    while (!slice_is_empty(slice) && is_blank(slice.end[-1]))
        slice.end--;
    return slice;
}

// Takes what comes before `separator`, or all that is left; the separator is dropped.
ALWAYS_INLINE Slice slice_until(Slice *rest, char separator)
{
    const char *found = memchr(rest->at, separator, slice_size(*rest));
    Slice taken = {rest->at, found ? found : rest->end};
    rest->at = found ? found + 1 : rest->end;
    return taken;
}

// Takes a line, and trims it.
ALWAYS_INLINE Slice slice_line(Slice *rest)
{
    return slice_trim(slice_until(rest, '\n'));
}

// Takes the next word, which is empty if there is none.
ALWAYS_INLINE Slice slice_word(Slice *rest)
{
    slice_skip_blanks(rest);
    const char *start = rest->at, *at = start;
    for (uint64_t eight; rest->end - at >= 8; at += 8) {
        memcpy(&eight, at, 8);
        // The lowest byte that borrows is the first blank one.
        uint64_t blanks = (eight - 0x2121212121212121u) & ~eight & 0x8080808080808080u;
        if (blanks)
            return (Slice){start, rest->at = at + __builtin_ctzll(blanks) / 8};
    }
    while (at < rest->end && !is_blank(*at))
        at++;
    return (Slice){start, rest->at = at};
}

// Takes any digits and appends them to `value`, which wraps round if there are over 19.
ALWAYS_INLINE uint64_t slice_digits(Slice *rest, uint64_t value)
{
    for (; rest->at < rest->end && is_digit(*rest->at); rest->at++)
        value = 10 * value + (uint64_t)(*rest->at - '0');
    return value;
}

// Takes `letter` if it comes next.
ALWAYS_INLINE bool slice_take(Slice *rest, char letter)
{
    bool found = rest->at < rest->end && *rest->at == letter;
    rest->at += found;
    return found;
}

// Takes any sign, and says whether it was a minus.
ALWAYS_INLINE bool slice_take_minus(Slice *rest)
{
    return !slice_take(rest, '+') && slice_take(rest, '-');
}

// Takes a number in the usual spellings; after a failure `rest` is of no use.
// Digits and a power of ten that are both exact in a double give the nearest double in one operation (Clinger, 1990).
// Past 15 digits the result may be one double off, which is far finer than the floats that it becomes.
ALWAYS_INLINE bool slice_take_number(Slice *rest, bool decimal_commas, double *out)
{
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    double sign = 1 - 2 * slice_take_minus(rest);
    const char *start = rest->at;
    uint64_t digits = slice_digits(rest, 0);
    ptrdiff_t digit_count = rest->at - start, exponent = 0;
    if (slice_take(rest, '.') || (decimal_commas && slice_take(rest, ','))) {
        start = rest->at;
        digits = slice_digits(rest, digits);
        digit_count += rest->at - start;
        exponent = start - rest->at;
    }
    if (slice_take(rest, 'e') || slice_take(rest, 'E')) {
        int direction = 1 - 2 * slice_take_minus(rest);
        start = rest->at;
        uint64_t power = slice_digits(rest, 0);
        if (rest->at == start || rest->at - start > 3)
            return false;
        exponent += direction * (ptrdiff_t)power;
    }
    if (digit_count == 0 || digit_count > 19 || labs(exponent) > 22)
        return false;
    *out = sign * (exponent < 0 ? (double)digits / tens[-exponent] : (double)digits * tens[exponent]);
    return true;
}

// Takes `count` words, far faster than one by one. False if there are fewer.
MUST_USE bool slice_skip_words(Slice *rest, size_t count);

// Whether the word is a whole number, not negative. A huge one comes out as 2⁶², which passes every limit.
MUST_USE bool slice_count(Slice word, size_t *out);

// Whether the word is a number, with a point or a comma as its decimal mark. "nan" and "inf" are numbers.
MUST_USE bool slice_number(Slice word, double *out);

// Cuts text into pieces of whole lines, for the cores to share. Each but the last ends on a line that `may_end`
// accepts, trimmed. The caller frees the array.
MUST_USE Slice *slice_split(Slice text, bool (*may_end)(Slice line), size_t *count, Error *err);
