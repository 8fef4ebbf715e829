// cJSON prints the strings. Its numbers would not do: it settles for 15 digits that only come close, and it takes
// microseconds over each, while a list of edits or balls has thousands.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "params/json.h"

enum { NUMBER_ROOM = 32 };

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9, 1e10,
                                       1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20};

// The whole number nearest to size·10^decimals. With 53 bits by 67, the product is exact.
static uint64_t scale_exactly(double size, int decimals)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(size, &exponent) * 0x1p53);
    unsigned __int128 product = mantissa * (unsigned __int128)powers_of_ten[decimals];
    return (uint64_t)(((product >> (52 - exponent)) + 1) >> 1);
}

// Writes backward from `end`, and returns the start. The size is from 1e-4 to 1e15.
static char *spell_plainly(double size, char *end)
{
    int decimals = 0;
    while (size * powers_of_ten[decimals] < 1e14)
        decimals++;
    // Both sides of this division are exact, so it rounds as reading the 15 digits would.
    uint64_t digits = scale_exactly(size, decimals);
    if ((double)digits / powers_of_ten[decimals] != size)
        digits = scale_exactly(size, decimals += 2);
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    for (; digits || decimals >= 0; digits /= 10) {
        *--end = (char)('0' + digits % 10);
        if (--decimals == 0)
            *--end = '.';
    }
    return end;
}

// 15 digits if they read back as the same number, and else 17.
static bool print_number(double number, Buffer *out, Error *err)
{
    char text[NUMBER_ROOM], *start = text, *end = text + sizeof text;
    if (fabs(number) >= 1e-4 && fabs(number) < 1e15) {
        start = spell_plainly(fabs(number), end);
        if (number < 0)
            *--start = '-';
    } else if (!isfinite(number)) {
        end = stpcpy(text, "null");
    } else {
        end = text + snprintf(text, sizeof text, "%.15g", number);
        if (strtod(text, NULL) != number)
            end = text + snprintf(text, sizeof text, "%.17g", number);
    }
    return buffer_append(out, start, (size_t)(end - start), err);
}

static bool print_leaf(cJSON leaf, Buffer *out, Error *err)
{
    size_t room = 6 * (leaf.valuestring ? strlen(leaf.valuestring) : 0) + NUMBER_ROOM; // An escape is six bytes.
    char *text = (char *)buffer_room(out, room, err);
    if (!text)
        return false;
    if (!cJSON_PrintPreallocated(&leaf, text, (int)room, false))
        return error_set(err, ERROR_INTERNAL, "a JSON value could not be printed");
    out->size += strlen(text);
    return true;
}

static bool print_value(const cJSON *json, Buffer *out, Error *err)
{
    if (cJSON_IsNumber(json))
        return print_number(json->valuedouble, out, err);
    bool object = cJSON_IsObject(json);
    if (!object && !cJSON_IsArray(json))
        return print_leaf(*json, out, err);
    bool ok = buffer_append(out, object ? "{" : "[", 1, err);
    for (const cJSON *item = json->child; ok && item; item = item->next) {
        if (object)
            ok = print_leaf((cJSON){.type = cJSON_String, .valuestring = item->string}, out, err) &&
                 buffer_append(out, ":", 1, err);
        ok = ok && print_value(item, out, err) && (!item->next || buffer_append(out, ",", 1, err));
    }
    return ok && buffer_append(out, object ? "}" : "]", 1, err);
}

bool json_print(const cJSON *json, Buffer *out, Error *err)
{
    size_t start = out->size;
    bool printed = json_checked((cJSON *)json, err) && print_value(json, out, err) && buffer_append(out, "", 1, err);
    if (!printed && out->size > start)
        out->data[start] = 0;
    out->size = printed ? out->size - 1 : start;
    return printed;
}
