// How a CSV or XYZ file of particles is laid out, as its first lines show. Reentrant.
#pragma once

#include "formats/read/roles.h"

enum { TABLE_BLANKS = ' ' };

typedef struct TableLayout {
    Slice body;       // From the first row on.
    Slice header;     // Empty if the columns have no names.
    Slice names;      // The line that has them, untrimmed. R's tables have these and no header.
    Slice units;      // A row of them under the names, or empty.
    Slice properties; // Extended XYZ's list of names, types and widths, or empty.
    char separator;   // TABLE_BLANKS stands for any run of white space.
    size_t column_count;
    unsigned roles; // Those whose cells must be numbers. It has no position if that is not known.
    size_t columns[ROLE_NONE];
    size_t stated_count; // What the first line says, as in chemistry's XYZ; else SIZE_MAX.
    bool is_scaled;      // Positions are shares of a LAMMPS dump's box.
} TableLayout;

MUST_USE bool table_layout_find(Slice file, TableLayout *out, Error *err);

// Takes the text of the first frame: all of it, but in a LAMMPS dump or an XYZ trajectory.
Slice table_take_frame(Slice *rest);

// Takes the next name from a copy of the layout's `names`. Between blanks, it includes a unit that follows.
bool table_take_name(Slice *rest, char separator, Slice *name);

// Takes the next of extended XYZ's properties. False at their end, or at a faulty one, which is left in `rest`.
bool table_take_property(Slice *rest, Slice *name, bool *is_numeric, size_t *width);

// Whether the line is empty, a comment, or nothing but separators.
bool table_is_filler(Slice line);

// Takes the next cell, trimmed and without its quotes, which may hold line ends. False at the end of a row.
ALWAYS_INLINE bool table_cell(Slice *rest, char separator, Slice *cell)
{
    const char *at = rest->at, *end = rest->end;
    while (at < end && is_blank(*at) && *at != '\n' && (*at != separator || separator == TABLE_BLANKS))
        at++;
    if (at == end || *at == '\n' || (*at == '#' && separator == TABLE_BLANKS)) {
        rest->at = at;
        return false;
    }
    const char *start = at;
    bool quoted = *at == '"';
    // A doubled quote closes and reopens.
    while (at < end && *at == '"') {
        const char *closing = memchr(at + 1, '"', (size_t)(end - at - 1));
        at = closing ? closing + 1 : at + 1;
    }
    while (at < end && *at != '\n' && (separator == TABLE_BLANKS ? !is_blank(*at) : *at != separator))
        at++;
    *cell = slice_trim((Slice){start, at});
    if (quoted && slice_size(*cell) > 1 && cell->end[-1] == '"')
        *cell = slice_trim((Slice){cell->at + 1, cell->end - 1});
    rest->at = at + (at < end && *at == separator);
    return true;
}
