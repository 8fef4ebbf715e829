#include "formats/read/units.h"

#include <stdio.h>

#include "base/text.h"

// Of the units that may end a name, "in" and "a" are left out, which mostly mean something else there.
#define SUFFIXES "km|m|dm|cm|mm|um|\u00B5m|\u03BCm|nm|pm|ft"

static const struct {
    const char *names;
    double metres;
} lengths[] = {
    {"km|kilometer|kilometers|kilometre|kilometres", 1e3},
    {"m|meter|meters|metre|metres", 1},
    {"dm", 0.1},
    {"cm|centimeter|centimeters|centimetre|centimetres", 0.01},
    {"mm|millimeter|millimeters|millimetre|millimetres", 1e-3},
    {"um|\u00B5m|\u03BCm|micron|microns|micrometer|micrometers|micrometre|micrometres", 1e-6},
    {"nm|nanometer|nanometers|nanometre|nanometres", 1e-9},
    {"a|\u00C5|\u212B|ang|angstrom|angstroms", 1e-10},
    {"pm", 1e-12},
    {"bohr", 5.29177210903e-11},
    {"in|inch|inches", 0.0254},
    {"ft|foot|feet", 0.3048},
    {"yd|yard|yards", 0.9144},
    {"mi|mile|miles", 1609.344},
    {"au", 149597870700},
    {"pc", 3.0856775814913673e16},
    {"kpc", 3.0856775814913673e19},
    {"mpc", 3.0856775814913673e22},
};

static bool opens(char letter)
{
    return letter == '(' || letter == '[';
}

// "[0]", "(0)" and "[x]" pick a component.
static bool is_subscript(Slice rest)
{
    return slice_size(rest) >= 3 && (rest.at[2] == ']' || rest.at[2] == ')') &&
           (is_digit(rest.at[1]) || (*rest.at == '[' && memchr("xyzXYZ", rest.at[1], 6)));
}

// Where the unit starts, with its bracket or separator; the name's end if it has none.
static const char *unit_start(Slice name)
{
    const char *last_gap = NULL;
    for (const char *at = name.at; at < name.end; at++) {
        if (opens(*at) && !is_subscript((Slice){at, name.end}))
            return at;
        last_gap = at > name.at && memchr("_ /.-,", *at, 6) ? at : last_gap;
    }
    return last_gap && slice_is_any((Slice){last_gap + 1, name.end}, SUFFIXES) ? last_gap : name.end;
}

Slice unit_in_name(Slice name)
{
    Slice unit = {unit_start(name), name.end};
    unit.at += !slice_is_empty(unit) && !opens(*unit.at);
    return unit;
}

Slice unit_stem(Slice name)
{
    return slice_trim((Slice){name.at, unit_start(name)});
}

void unit_copy(Slice unit, ParticleArray *array)
{
    if (!slice_is_empty(unit) && opens(*unit.at)) {
        char closing = *unit.at++ == '(' ? ')' : ']';
        unit = slice_trim(slice_until(&unit, closing));
    }
    // Spreadsheets on Windows save these two in Latin-1.
    const char *respelt = slice_is(unit, "\xB5m") ? "um" : slice_is(unit, "\xC5") ? "angstrom" : NULL;
    if (respelt)
        unit = (Slice){respelt, respelt + strlen(respelt)};
    snprintf(array->unit, sizeof array->unit, "%.*s", SLICE_SHOWN(unit));
    text_make_printable(array->unit);
}

double unit_metres(const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (slice_is_any((Slice){unit, unit + strlen(unit)}, lengths[i].names))
            return lengths[i].metres;
    return 0;
}
