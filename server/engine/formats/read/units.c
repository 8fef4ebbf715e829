#include "formats/read/units.h"

#include <stdio.h>

#include "base/text.h"
#include "formats/read/samples.h"

// Of the units that may end a name, "in" and "a" are left out, which mostly mean something else there.
#define SUFFIXES "km|m|dm|cm|mm|um|\u00B5m|\u03BCm|nm|pm|ft"

// The last pair is what East Asian keyboards type.
static const struct Brackets {
    const char *opening, *closing;
} brackets[] = {{"(", ")"}, {"[", "]"}, {"\uFF08", "\uFF09"}};

// The pair that `rest` opens, or NULL.
static const struct Brackets *opened(Slice rest)
{
    for (size_t i = 0; i < COUNT_OF(brackets); i++)
        if (slice_starts(rest, brackets[i].opening))
            return &brackets[i];
    return NULL;
}

// "[0]", "(0)" and "[x]" pick a component.
static bool is_subscript(Slice rest)
{
    return slice_size(rest) >= 3 && (rest.at[2] == ']' || rest.at[2] == ')') &&
           (is_digit(rest.at[1]) || (*rest.at == '[' && is_among(rest.at[1], "xyzXYZ")));
}

// Where the unit starts, with its bracket or separator; the name's end if it has none.
static const char *unit_start(Slice name)
{
    const char *last_gap = NULL;
    for (const char *at = name.at; at < name.end; at++) {
        if (opened((Slice){at, name.end}) && !is_subscript((Slice){at, name.end}))
            return at;
        last_gap = at > name.at && is_among(*at, "_ /.-,") ? at : last_gap;
    }
    return last_gap && slice_is_any((Slice){last_gap + 1, name.end}, SUFFIXES) ? last_gap : name.end;
}

Slice unit_in_name(Slice name)
{
    Slice unit = {unit_start(name), name.end};
    unit.at += !slice_is_empty(unit) && !opened(unit);
    return unit;
}

Slice unit_stem(Slice name)
{
    return slice_trim((Slice){name.at, unit_start(name)});
}

void unit_copy(Slice unit, ParticleArray *array)
{
    const struct Brackets *pair = opened(unit);
    if (pair) {
        unit.at += strlen(pair->opening);
        const char *closing = memmem(unit.at, slice_size(unit), pair->closing, strlen(pair->closing));
        unit = slice_trim((Slice){unit.at, closing ? closing : unit.end});
    }
    // Spreadsheets on Windows save these two in Latin-1.
    const char *respelt = slice_is(unit, "\xB5m") ? "um" : slice_is(unit, "\xC5") ? "angstrom" : NULL;
    if (respelt)
        unit = slice_of_text(respelt);
    snprintf(array->unit, sizeof array->unit, "%.*s", SLICE_SHOWN(unit));
    text_make_printable(array->unit);
}

double unit_metres(const char *unit)
{
    return strcmp(unit, "A") == 0 ? 1e-10 : metres_in_unit(slice_of_text(unit));
}
