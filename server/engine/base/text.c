#include "base/text.h"

#include <ctype.h>
#include <string.h>

// The length of the well-formed character at `text` (RFC 3629), or 0.
static size_t character_length(const char *text, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

bool text_is_utf8(const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        uint64_t word = UINT64_MAX;
        if (size - at >= sizeof word)
            memcpy(&word, text + at, sizeof word);
        length = word & 0x8080808080808080 ? character_length(text + at, size - at) : sizeof word;
        if (!length)
            return false;
    }
    return true;
}

void text_make_printable(char *text)
{
    for (size_t at = 0, size = strlen(text); at < size;) {
        size_t length = character_length(text + at, size - at);
        if (!length || iscntrl((unsigned char)text[at]))
            text[at] = '?';
        at += MAX(length, 1);
    }
}

void text_replace(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text++ = to;
}

// Levenshtein distance, ignoring case, over at most the first LONGEST bytes of each word.
static int edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 64 };
    int length = (int)strnlen(b, LONGEST), row[LONGEST + 1];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < LONGEST && a[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replace = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void suggestion_offer(Suggestion *suggestion, const char *name)
{
    // A word that is part of a name ("level" in "surface_level") counts as one slip.
    bool part = strlen(suggestion->word) > 2 && strcasestr(name, suggestion->word);
    int distance = edit_distance(suggestion->word, name);
    if (part)
        distance = MIN(distance, 1);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}
