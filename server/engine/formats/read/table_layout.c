#include "formats/read/table_layout.h"

#include <ctype.h>

#include "formats/read/lammps.h"
#include "formats/read/reader.h"
#include "formats/read/samples.h"

#define SEPARATORS ";|\t, "

// A spreadsheet's mark of a failed formula, and a colour, only look like comments.
static bool is_comment(Slice line)
{
    if (*line.at != '#')
        return *line.at == '%' || (*line.at == '/' && slice_starts(line, "//"));
    Slice word = {line.at + 1, line.at + 1};
    while (word.end < line.end && !strchr(SEPARATORS, *word.end))
        word.end++;
    bool color = slice_size(word) == 6 && word.end < line.end && !is_blank(*word.end);
    for (const char *at = word.at; color && at < word.end; at++)
        color = isxdigit((unsigned char)*at);
    return !color && !slice_is_any(word, "DIV/0!|N/A|NAME?|NULL!|NUM!|REF!|VALUE!");
}

bool table_is_filler(Slice line)
{
    if (slice_is_empty(line) || is_comment(line))
        return true;
    while (line.at < line.end && !is_digit(*line.at) && strchr(SEPARATORS "\"", *line.at))
        line.at++;
    return slice_is_empty(line);
}

// Names may stand in a comment, or after the words that start them in a LAMMPS dump.
static Slice without_preamble(Slice line)
{
    if (slice_starts(line, LAMMPS_ATOMS))
        line.at += strlen(LAMMPS_ATOMS);
    while (slice_take(&line, '#') || slice_take(&line, '%') || slice_take(&line, '/'))
        slice_skip_blanks(&line);
    return line;
}

static bool is_unit(Slice cell)
{
    return slice_starts(cell, "(") || slice_starts(cell, "[");
}

bool table_take_name(Slice *rest, char separator, Slice *name)
{
    do {
        if (!table_cell(rest, separator, name))
            return false;
    } while (separator == TABLE_BLANKS && is_unit(*name));
    Slice after = *rest, unit;
    if (separator == TABLE_BLANKS && table_cell(&after, separator, &unit) && is_unit(unit)) {
        name->end = unit.end;
        *rest = after;
    }
    return true;
}

bool table_take_property(Slice *rest, Slice *name, bool *is_numeric, size_t *width)
{
    Slice after = *rest;
    *name = slice_until(&after, ':');
    Slice type = slice_until(&after, ':');
    if (!slice_is_any(type, "R|I|S|L") || !slice_count(slice_until(&after, ':'), width) || *width == 0 ||
        *width > MODEL_MOST_COMPONENTS)
        return false;
    *is_numeric = slice_is_any(type, "R|I");
    *rest = after;
    return true;
}

// `whole_line` is untrimmed, since a tab at its start is an empty cell.
static bool try_header(Slice whole_line, char separator, TableLayout *out)
{
    RoleColumns found = {0};
    size_t count = 0;
    out->names = without_preamble(whole_line);
    for (Slice rest = out->names, name; table_take_name(&rest, separator, &name);)
        roles_offer(&found, out->is_scaled ? lammps_unscaled_name(name) : name, count++);
    out->roles = roles_found(&found) & (ROLES_POSITION | ROLES_RGBA | ROLES_SIZE);
    out->separator = separator;
    out->column_count = count;
    memcpy(out->columns, found.columns, sizeof out->columns);
    bool names_position = (out->roles & ROLES_POSITION) == ROLES_POSITION;
    if (!names_position || found.contested & ROLES_POSITION)
        out->roles = 0;
    return names_position;
}

typedef struct RowShape {
    size_t cells;
    size_t labels;  // Words before the first number.
    size_t numbers; // In the run that follows them.
    size_t all_numbers;
} RowShape;

static RowShape shape_of(Slice line, char separator)
{
    RowShape shape = {0};
    double number;
    for (Slice cell; table_cell(&line, separator, &cell); shape.cells++) {
        bool numeric = slice_number(cell, &number);
        shape.all_numbers += numeric;
        shape.labels += !numeric && !shape.numbers;
        shape.numbers += numeric && shape.labels + shape.numbers == shape.cells;
    }
    return shape;
}

// A row with no header is x y z, perhaps after a name; then a radius, or red, green and blue.
static bool try_row(Slice line, char separator, TableLayout *out)
{
    RowShape shape = shape_of(line, separator);
    if (shape.numbers < 3 || shape.labels > 1 || separator == '\t')
        return false;
    out->separator = separator;
    out->column_count = shape.cells;
    out->roles = ROLES_POSITION;
    for (size_t axis = 0; axis < 3; axis++) {
        out->columns[ROLE_X + axis] = shape.labels + axis;
        out->columns[ROLE_RED + axis] = 3 + axis;
    }
    out->columns[ROLE_RADIUS] = 3;
    if (!shape.labels && shape.numbers == shape.cells && out->stated_count == SIZE_MAX)
        out->roles |= shape.numbers == 4 ? 1u << ROLE_RADIUS : shape.numbers == 6 ? ROLES_COLOR : 0;
    return true;
}

static bool is_header(Slice whole_line, TableLayout *out)
{
    for (const char *separator = SEPARATORS; *separator; separator++)
        if (try_header(slice_head(whole_line, READER_SNIFF_BYTES), *separator, out))
            return true;
    out->is_scaled = slice_starts(whole_line, LAMMPS_ATOMS);
    out->is_scaled = out->is_scaled && try_header(whole_line, TABLE_BLANKS, out);
    return out->is_scaled;
}

static bool is_row(Slice line, TableLayout *out)
{
    for (const char *separator = SEPARATORS; *separator; separator++)
        if (try_row(slice_head(line, READER_SNIFF_BYTES), *separator, out))
            return true;
    return false;
}

static Slice next_real_line(Slice *rest)
{
    Slice line = {rest->at, rest->at};
    while (!slice_is_empty(*rest) && table_is_filler(line))
        line = slice_line(rest);
    return table_is_filler(line) ? *rest : line;
}

// Under the names may come a row of units. Names in a comment may be spaced otherwise than the rows.
static void settle_header(TableLayout *layout)
{
    Slice after = layout->body, line = next_real_line(&after), whole_line = line;
    while (whole_line.at > layout->body.at && whole_line.at[-1] != '\n')
        whole_line.at--;
    if (!slice_is_empty(line) && shape_of(line, layout->separator).cells == 1)
        for (const char *separator = SEPARATORS; *separator; separator++)
            if (shape_of(line, *separator).cells == layout->column_count)
                layout->separator = *separator;
    bool has_digit = false;
    for (const char *at = line.at; at < line.end; at++)
        has_digit |= is_digit(*at) && (at == line.at || !strchr("^ms", at[-1]));
    if (!has_digit && !shape_of(line, layout->separator).numbers) {
        layout->units = without_preamble(whole_line);
        layout->body = after;
    }
}

// "Extended XYZ specification", libAtoms: the comment has Properties=name:type:width:name:type:width and so on.
static bool is_extended(Slice comment, TableLayout *out)
{
    while (!slice_is_empty(comment)) {
        Slice word = slice_word(&comment), name;
        if (!slice_is(slice_until(&word, '='), "properties"))
            continue;
        while (slice_is_empty(word) && !slice_is_empty(comment)) {
            word = slice_word(&comment);
            slice_take(&word, '=');
        }
        slice_take(&word, '"');
        word = slice_until(&word, '"');
        if (!slice_has(word, ':'))
            continue;
        out->properties = word;
        out->separator = TABLE_BLANKS;
        bool is_numeric;
        for (size_t width; table_take_property(&word, &name, &is_numeric, &width);)
            out->column_count += width;
        return true;
    }
    return false;
}

// What the rows of a frame with no atoms would look like.
static const char sample_atom[] = "H 0 0 0";

// Chemistry's XYZ: a count, a line of comment, then atoms. A .pts file is the same without the comment.
static bool is_counted(Slice file, TableLayout *out)
{
    size_t count;
    if (!slice_count(next_real_line(&file), &count))
        return false;
    out->stated_count = count;
    Slice with_comment = file, comment = slice_line(&file), after = file, first = next_real_line(&after);
    out->body = file;
    if (is_extended(slice_head(comment, READER_SNIFF_BYTES), out))
        return true;
    if (count == 0 && !slice_is_empty(with_comment) && (slice_is_empty(first) || slice_count(first, &count)))
        return try_row(slice_of_text(sample_atom), TABLE_BLANKS, out);
    TableLayout bare = *out;
    bool atoms = is_row(first, out);
    bool uncommented = is_row(comment, &bare) && bare.columns[ROLE_X] == 0 && (!atoms || out->columns[ROLE_X] == 0) &&
                       (!atoms || bare.column_count == out->column_count);
    if (uncommented)
        *out = bare;
    out->body = uncommented ? with_comment : file;
    return atoms || uncommented;
}

static bool refuse_header(Slice file, Slice header, Error *err)
{
    return slice_fail(file, header.at, err, "the header \"%.*s\" should name columns x, y and z", SLICE_SHOWN(header));
}

// What stands above the first row is a title, unless it looks like a spoilt row or a header that we cannot read.
static bool check_title(Slice file, Slice title, const TableLayout *layout, Error *err)
{
    size_t filled = 0, numbers = 0;
    double number;
    for (Slice cell, rest = title; table_cell(&rest, layout->separator, &cell);) {
        filled += !slice_is_empty(cell);
        numbers += slice_number(cell, &number);
    }
    if (numbers > 1 && filled - numbers <= 1)
        return slice_fail(file, title.at, err, "\"%.*s\" should start with three numbers, for x, y and z",
                          SLICE_SHOWN(title));
    return filled != layout->column_count || (layout->separator == TABLE_BLANKS && numbers) ||
           refuse_header(file, title, err);
}

static bool check_titles(Slice file, const TableLayout *layout, Error *err)
{
    for (Slice titles = {file.at, layout->body.at}; !slice_is_empty(titles);)
        if (!check_title(file, next_real_line(&titles), layout, err))
            return false;
    return true;
}

// A title such as "Run 1 2 3" can pass for a row, and a summary is a small table of its own, so after either a header a
// little further down wins.
static bool find_header(Slice file, TableLayout *out)
{
    enum { ROWS_OF_DOUBT = 8 };
    const char *end = slice_head(file, READER_SNIFF_BYTES).end;
    TableLayout row = *out;
    bool has_words = false;
    for (size_t rows = 0; file.at < end && rows < ROWS_OF_DOUBT;) {
        Slice whole_line = slice_until(&file, '\n'), line = slice_trim(whole_line);
        if (!(rows && row.columns[ROLE_X] == 0 && !slice_is_empty(line) && is_comment(line)) &&
            is_header(whole_line, out)) {
            out->header = line;
            out->body = file;
            return true;
        }
        if (table_is_filler(line))
            continue;
        bool is_data = is_row(whole_line, &row);
        if (is_data && row.columns[ROLE_X] == 0 && !has_words)
            return false;
        rows += is_data;
        has_words |= !is_data;
    }
    return false;
}

static bool is_unit_row(Slice line, char separator)
{
    for (Slice cell; table_cell(&line, separator, &cell);)
        if (is_unit(cell) || metres_in_unit(cell) > 0)
            return true;
    return false;
}

// Names that do not say which columns are the position: a line of words over a row as wide, with three numbers or more.
static bool try_other_header(Slice file, char separator, TableLayout *out)
{
    const char *end = slice_head(file, READER_SNIFF_BYTES).end;
    TableLayout found = *out;
    found.column_count = 0;
    while (file.at < end) {
        Slice whole_line = slice_head(slice_until(&file, '\n'), READER_SNIFF_BYTES);
        if (table_is_filler(slice_trim(whole_line)))
            continue;
        RowShape shape = shape_of(without_preamble(whole_line), separator);
        if (shape.all_numbers >= 3 && found.column_count >= 3 && shape.cells == found.column_count) {
            *out = found;
            return true;
        }
        if (shape.all_numbers) {
            found.column_count = 0;
        } else if (shape.cells != found.column_count || !is_unit_row(whole_line, separator)) {
            try_header(whole_line, separator, &found);
            found.header = slice_trim(whole_line);
            found.body = file;
        }
    }
    return false;
}

static bool find_other_header(Slice file, TableLayout *out)
{
    for (const char *separator = SEPARATORS; *separator; separator++)
        if (try_other_header(file, *separator, out))
            return true;
    return false;
}

// What pandas writes above columns that have no names: an empty cell, then 0, 1, 2 and so on.
static bool numbers_columns(Slice line, char separator)
{
    Slice cell;
    bool fits = table_cell(&line, separator, &cell) && slice_is_empty(cell);
    for (size_t column = 0, number; fits && table_cell(&line, separator, &cell); column++)
        fits = slice_count(cell, &number) && number == column;
    return fits;
}

// R and pandas start each row with its number, under an empty name. That is a label, like an atom's symbol.
static void pass_row_numbers(Slice header, Slice row, TableLayout *layout)
{
    RowShape names = shape_of(header, layout->separator), shape = shape_of(row, layout->separator);
    Slice names_line = header, corner, first;
    size_t number;
    if (!table_cell(&header, layout->separator, &corner) || !slice_is_empty(corner) || names.cells != shape.cells ||
        shape.labels || shape.numbers < 4 || !table_cell(&row, layout->separator, &first) ||
        !slice_count(first, &number))
        return;
    layout->names = names_line;
    layout->roles = ROLES_POSITION;
    for (size_t axis = 0; axis < 3; axis++)
        layout->columns[ROLE_X + axis]++;
}

static bool find_first_row(Slice file, TableLayout *out, Error *err)
{
    for (Slice rest = file, line = {file.at, file.at}; rest.at < slice_head(file, READER_SNIFF_BYTES).end;) {
        Slice above = line;
        line = next_real_line(&rest);
        out->body = (Slice){line.at, file.end};
        if (slice_starts(line, LAMMPS_ATOMS) && slice_contains((Slice){file.at, line.at}, LAMMPS_BOX))
            return refuse_header(file, line, err);
        if (!is_row(line, out))
            continue;
        if (!check_titles(file, out, err))
            return false;
        pass_row_numbers(above, line, out);
        out->body = numbers_columns(line, out->separator) ? rest : out->body;
        return true;
    }
    return slice_fail(file, file.at, err, "there is no header that names x, y and z, and no row of three numbers");
}

// The lines of a dump's box look like rows, so all above its atoms is passed over.
static Slice from_atoms(Slice file)
{
    const char *atoms =
        slice_starts(file, LAMMPS_ITEM) ? lammps_find(slice_head(file, READER_SNIFF_BYTES), LAMMPS_ATOMS) : NULL;
    return (Slice){atoms ? atoms : file.at, file.end};
}

bool table_layout_find(Slice file, TableLayout *out, Error *err)
{
    const Slice none = {file.at, file.at};
    const TableLayout blank = {
        .header = none, .names = none, .units = none, .properties = none, .stated_count = SIZE_MAX};
    TableLayout counted = *out = blank;
    bool has_count = is_counted(file, &counted);
    // An atom's row starts with its symbol, and the comment above it may say anything.
    bool has_atoms = has_count && (counted.columns[ROLE_X] > 0 || !slice_is_empty(counted.properties));
    if (has_atoms || !find_header(from_atoms(file), out)) {
        *out = has_count ? counted : blank;
        if (has_count || find_first_row(file, out, err))
            return true;
        *out = blank;
        if (!find_other_header(from_atoms(file), out))
            return false;
    }
    settle_header(out);
    return true;
}

Slice table_take_frame(Slice *rest)
{
    Slice frame = *rest;
    TableLayout layout = {0};
    if (slice_starts(frame, LAMMPS_ITEM)) {
        Slice atoms = from_atoms(frame);
        const char *next = slice_starts(slice_line(&atoms), LAMMPS_ATOMS) ? lammps_find(atoms, LAMMPS_ITEM) : NULL;
        frame.end = next ? next : frame.end;
    } else if (is_counted(frame, &layout)) {
        Slice after = layout.body;
        for (size_t row = 0; row < layout.stated_count && !slice_is_empty(after); row++)
            next_real_line(&after);
        size_t count;
        Slice next = next_real_line(&after);
        frame.end = slice_count(next, &count) ? next.at : frame.end;
    }
    rest->at = frame.end;
    return frame;
}
