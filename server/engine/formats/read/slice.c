#include "formats/read/slice.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

#define PIECE_BYTES (128 * KIB)

void slice_record_failure(Slice file, const char *where, Error *err, const char *format, ...)
{
    size_t line = 1;
    for (const char *at = file.at; at < where; at++)
        line += *at == '\n';
    char detail[sizeof err->detail];
    va_list values;
    va_start(values, format);
    vsnprintf(detail, sizeof detail, format, values);
    va_end(values);
    error_set(err, ERROR_UNREADABLE, "line %zu: %s", line, detail);
}

bool slice_fail_early(Slice file, Error *err)
{
    return error_set(err, ERROR_UNREADABLE, "the file ends early, at byte %zu; was it cut short?", slice_size(file));
}

bool slice_is_any(Slice slice, const char *words)
{
    for (Slice rest = slice_of_text(words); !slice_is_empty(rest);) {
        Slice word = slice_until(&rest, '|');
        if (slice_size(word) == slice_size(slice) && strncasecmp(slice.at, word.at, slice_size(word)) == 0)
            return true;
    }
    return false;
}

bool slice_skip_words(Slice *rest, size_t count)
{
    // A block that holds the ends of fewer words than are left goes whole, in a loop that the compiler vectorises.
    enum { BLOCK = 256 };
    for (; count > BLOCK / 2 && slice_size(*rest) > BLOCK; rest->at += BLOCK) {
        uint8_t ends = 0;
        for (int i = 0; i < BLOCK; i++)
            ends += (uint8_t)(is_blank(rest->at[i]) < is_blank(rest->at[i + 1]));
        count -= ends;
    }
    while (count && !slice_is_empty(slice_word(rest)))
        count--;
    return count == 0;
}

bool slice_count(Slice word, size_t *out)
{
    Slice rest = word;
    *out = slice_digits(&rest, 0);
    if (slice_size(word) > 18)
        *out = (size_t)1 << 62;
    return slice_is_empty(rest) && !slice_is_empty(word);
}

// Leaves the rare spellings to the C library: long, huge, tiny, infinite or not a number; and once they are put
// right, a typographic minus, Fortran's 1D+3 and the transposed 1+e3.
static bool rare_number(Slice word, double *out)
{
    char text[400], *to = text, *end;
    if (slice_is_empty(word) || slice_size(word) >= sizeof text || slice_has(word, 'x') || slice_has(word, 'X'))
        return false;
    if (slice_starts(word, "\u2212")) {
        word.at += strlen("\u2212");
        *to++ = '-';
    }
    for (const char *at = word.at; at < word.end; at++) {
        *to++ = *at == ',' ? '.' : (*at | 0x20) == 'd' ? 'e' : *at;
        if (*at == 'e' && at > word.at && (at[-1] == '+' || at[-1] == '-'))
            memcpy(to - 2, (char[]){'e', at[-1]}, 2);
    }
    *to = '\0';
    *out = strtod(text, &end);
    return end == to;
}

bool slice_number(Slice word, double *out)
{
    Slice rest = word;
    return (slice_take_number(&rest, true, out) && slice_is_empty(rest)) || rare_number(word, out);
}

static Slice take_piece(Slice *rest, bool (*may_end)(Slice line))
{
    const char *start = rest->at;
    rest->at = slice_head(*rest, PIECE_BYTES).end;
    slice_until(rest, '\n');
    while (!slice_is_empty(*rest) && !may_end(slice_line(rest)))
        continue;
    return (Slice){start, rest->at};
}

Slice *slice_split(Slice text, bool (*may_end)(Slice line), size_t *count, Error *err)
{
    Slice *pieces = mem_alloc(howmany(slice_size(text), PIECE_BYTES), sizeof(Slice), err);
    for (*count = 0; pieces && !slice_is_empty(text); ++*count)
        pieces[*count] = take_piece(&text, may_end);
    return pieces;
}
