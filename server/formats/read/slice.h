// Taking text apart into lines, words and numbers, without copying it. All reentrant.
#pragma once

#include <string.h>

#include "base/error.h"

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

ALWAYS_INLINE bool slice_has(Slice slice, char letter)
{
    return memchr(slice.at, letter, slice_size(slice)) != NULL;
}

ALWAYS_INLINE bool slice_contains(Slice slice, const char *text)
{
    return memmem(slice.at, slice_size(slice), text, strlen(text)) != NULL;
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

// Takes `count` words, far faster than one by one. False if there are fewer.
MUST_USE bool slice_skip_words(Slice *rest, size_t count);

// Whether the word is a whole number, not negative. A huge one comes out as 2⁶², which passes every limit.
MUST_USE bool slice_count(Slice word, size_t *out);

// Whether the word is a number, with a point or a comma as its decimal mark. "nan" and "inf" are numbers.
MUST_USE bool slice_number(Slice word, double *out);

// Cuts text into pieces of whole lines, for the cores to share. Each but the last ends on a line that `may_end`
// accepts, trimmed. The caller frees the array.
MUST_USE Slice *slice_split(Slice text, bool (*may_end)(Slice line), size_t *count, Error *err);
