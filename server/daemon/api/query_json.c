#include "api/query_json.h"

#include <inttypes.h>

#include "base/memory.h"
#include "formats/read/slice.h"
#include "formats/write/decimal.h"
#include "geometry/materials.h"

enum { POSITION_PLACES = 6, HIT_ROOM = 6 * DECIMAL_ROOM + 64 };

ALWAYS_INLINE void skip_space(Slice *rest)
{
    while (rest->at < rest->end && *rest->at && strchr(" \t\r\n", *rest->at))
        rest->at++;
}

ALWAYS_INLINE bool take_sign(Slice *rest, char sign)
{
    skip_space(rest);
    return slice_take(rest, sign);
}

// From after its opening quote.
static Slice take_string(Slice *rest)
{
    Slice text = {rest->at, rest->at};
    while (text.end < rest->end && *text.end != '"')
        text.end += *text.end == '\\' && text.end + 1 < rest->end ? 2 : 1;
    rest->at = text.end + (text.end < rest->end);
    return text;
}

// Moves on past the "[" of a member of the outermost object. What is malformed is left for the parser to refuse.
static bool find_list(Slice *rest, const char *name)
{
    for (ptrdiff_t depth = 0; !slice_is_empty(*rest);) {
        char sign = *rest->at++;
        depth += (sign == '{' || sign == '[') - (sign == '}' || sign == ']');
        if (sign != '"')
            continue;
        Slice text = take_string(rest);
        if (depth == 1 && slice_size(text) == strlen(name) && memcmp(text.at, name, strlen(name)) == 0 &&
            take_sign(rest, ':') && take_sign(rest, '['))
            return true;
    }
    return false;
}

ALWAYS_INLINE bool take_number(Slice *rest, double *out)
{
    skip_space(rest);
    Slice word = {rest->at, rest->at};
    if (slice_take_number(rest, false, out))
        return true;
    while (word.end < rest->end && *word.end && strchr("+-.0123456789eE", *word.end))
        word.end++;
    rest->at = word.end;
    return slice_number(word, out);
}

static bool take_row(Slice *rest, QueryType type, double *row)
{
    for (size_t column = 0; column < type; column++) {
        if (!take_sign(rest, column ? ',' : '[') || !take_number(rest, &row[column]))
            return false;
    }
    return take_sign(rest, ']');
}

bool query_take_rows(Buffer *body, QueryType type, double **rows, size_t *count, Error *err)
{
    const char *name = query_name(type);
    char *text = (char *)body->data;
    Slice rest = {text, text ? text + body->size : NULL};
    if (!find_list(&rest, name))
        return true;
    char *start = text + (rest.at - text);
    size_t most = slice_size(rest) / (2 * type + 2) + 1; // The shortest row has a digit and a comma for each number.
    *rows = mem_alloc(most + 1, type * sizeof(double), err);
    if (!*rows)
        return false;
    for (*count = 0; !take_sign(&rest, ']'); ++*count) {
        if ((*count > 0 && !take_sign(&rest, ',')) || !take_row(&rest, type, *rows + *count * type))
            return error_param(err, name, "%s[%zu] must be a list of numbers, as in %s", name, *count,
                               type == QUERY_HEIGHTS ? "[x, z]" : "[x, y, z, dx, dy, dz]");
    }
    memset(start, ' ', (size_t)(rest.at - start));
    *start = ']';
    return true;
}

static uint8_t *write_hits(const void *source, Span span, uint8_t *to)
{
    for (size_t i = span.first; i < span.end; i++) {
        const SurfaceHit *hit = (const SurfaceHit *)source + i;
        to = i ? put_text(to, ",") : to;
        if (hit->material == HIT_NOTHING) {
            to = put_text(to, "null");
            continue;
        }
        to = put_text(to, "{\"position\":[");
        for (int axis = 0; axis < 3; axis++) {
            *to = '-';
            to = put_rounded(to + (hit->position.at[axis] < 0), fabs(hit->position.at[axis]), POSITION_PLACES);
            *to++ = ',';
        }
        to = put_text(to - 1, "],\"normal\":[");
        for (int axis = 0; axis < 3; axis++)
            to = put_text(put_unit(to, hit->normal[axis]), ",");
        to = put_text(put_text(put_text(to - 1, "],\"material\":\""), material_names[hit->material]), "\"}");
    }
    return to;
}

bool query_print_result(const QueryResult *result, size_t count, Buffer *out, Error *err)
{
    return (result->revision == PARAM_UNSET
                ? buffer_print(out, err, "{\"hits\":[")
                : buffer_print(out, err, "{\"revision\":%" PRId64 ",\"hits\":[", result->revision)) &&
           records_append_varying((Records){count, HIT_ROOM, write_hits, result->hits}, out, err) &&
           buffer_print(out, err, "]}");
}
