// Particles from CSV, XYZ and LAMMPS dumps. Batches of rows are counted, then parsed straight into an array for each
// column, both in parallel.
#include <ctype.h>

#include "base/limits.h"
#include "formats/read/cell_number.h"
#include "formats/read/lammps.h"
#include "formats/read/model_asset.h"
#include "formats/read/particle_frames.h"
#include "formats/read/reader.h"
#include "formats/read/table_columns.h"
#include "formats/spans.h"

// Marks are judged apart in the columns that must be numbers and in the others, which must not get a file refused.
enum { MARKS_REQUIRED, MARKS_OPTIONAL, MARK_GROUPS };

typedef struct RowBatch {
    size_t first_row, row_count;
    bool has_open_quote; // On some line, so that a cell may run on into the next.
    MarkEvidence marks[MARK_GROUPS];
} RowBatch;

typedef struct ParticleTable {
    Slice file;
    TableLayout layout;
    TableColumn *columns;
    size_t least_cells; // Up to the last that must be a number.
    Slice *texts;
    RowBatch *batches;
    size_t batch_count;
    Mark thousands[MARK_GROUPS];
    bool leaves_doubtful; // Optional cells such as "1,250" cannot be read.
    Model model;
} ParticleTable;

// Files joined end to end repeat their header, and a spreadsheet may sum up its columns.
static bool is_row(const ParticleTable *table, Slice line)
{
    Slice header = table->layout.header, first;
    if (table_is_filler(line) || slices_equal(line, header))
        return false;
    bool starts_with_word = slice_size(line) > 2 && (isalpha((unsigned char)line.at[2]) || *line.at == '"');
    return !starts_with_word || !table_cell(&line, table->layout.separator, &first) ||
           !slice_is_any(first, "total|totals|total:|grand total|sum|mean|average");
}

// The same for the line that starts `rest`, whose first letter nearly always tells.
ALWAYS_INLINE bool starts_row(const ParticleTable *table, Slice rest)
{
    Slice header = table->layout.header;
    bool starts_number = is_digit(*rest.at) || *rest.at == '-';
    return (starts_number && (slice_is_empty(header) || *header.at != *rest.at)) || is_row(table, slice_line(&rest));
}

static bool has_open_quote(Slice line)
{
    size_t quotes = 0;
    for (const char *at = line.at; at < line.end; at++)
        quotes += *at == '"';
    return quotes % 2;
}

static bool count_batch(void *context, Span span)
{
    const ParticleTable *table = context;
    Slice rest = table->texts[span.index];
    RowBatch batch = {0};
    for (bool has_quotes = slice_has(rest, '"'); !slice_is_empty(rest);) {
        batch.row_count += starts_row(table, rest);
        Slice line = slice_until(&rest, '\n');
        batch.has_open_quote |= has_quotes && has_open_quote(line);
    }
    table->batches[span.index] = batch;
    return true;
}

static bool parse_required_cell(const ParticleTable *table, Slice cell, MarkEvidence *marks, double *out, Error *err)
{
    if (slice_is_empty(cell))
        return slice_fail(table->file, cell.at, err, "a cell is empty where a number should be");
    return cell_number(cell, table->thousands[MARKS_REQUIRED], marks, out) ||
           slice_fail(table->file, cell.at, err, "\"%.*s\" is not a number", SLICE_SHOWN(cell));
}

static double optional_number(const ParticleTable *table, Slice cell, MarkEvidence *marks)
{
    MarkEvidence own = {0};
    double number;
    if (!cell_number(cell, table->thousands[MARKS_OPTIONAL], table->leaves_doubtful ? &own : marks, &number))
        return NAN;
    return own.doubtful[MARK_COMMA].at || (own.doubtful[MARK_POINT].at && table->layout.separator == ';') ? NAN
                                                                                                          : number;
}

static bool refuse_width(const ParticleTable *table, const char *row, size_t cells, Error *err)
{
    const TableLayout *layout = &table->layout;
    if (layout->stated_count != SIZE_MAX && cells == 1)
        return slice_fail(table->file, row, err,
                          "a frame seems to start here, but the last one's count is not that of its rows");
    if (cells + 1 == layout->column_count && layout->separator != TABLE_BLANKS)
        return slice_fail(table->file, row, err, "the last cell is empty or missing, where a number should be");
    return slice_fail(table->file, row, err, "the row has %zu cells, but the %s has %zu%s", cells,
                      slice_is_empty(layout->header) ? "first" : "header", layout->column_count,
                      cells > layout->column_count && layout->separator == ',' ? "; quote any cell with a comma" : "");
}

// Takes the usual cell in one pass: a bare number that tells nothing new about the file's marks.
ALWAYS_INLINE bool take_plain_cell(char separator, const MarkEvidence *marks, Slice *rest, double *out)
{
    Slice after = *rest;
    while (slice_take(&after, ' '))
        continue;
    const char *start = after.at;
    if (!slice_take_number(&after, false, out) ||
        (!marks->decimal[MARK_POINT].at && slice_has((Slice){start, after.at}, '.')) ||
        (after.at - start > 4 && after.at[-4] == '.' && !marks->doubtful[MARK_POINT].at))
        return false;
    if (!slice_take(&after, separator) && !(separator == TABLE_BLANKS && slice_take(&after, '\t'))) {
        slice_take(&after, '\r');
        if (!slice_is_empty(after) && *after.at != '\n')
            return false;
    }
    *rest = after;
    return true;
}

// Between white space a missing cell would shift the others, so there the count must be exact.
static bool parse_row(const ParticleTable *table, Slice *text, size_t point, MarkEvidence marks[MARK_GROUPS],
                      Error *err)
{
    const size_t width = table->layout.column_count;
    const char separator = table->layout.separator, *problem = NULL;
    const bool may_be_plain = table->thousands[MARKS_REQUIRED] == MARK_NONE &&
                              table->thousands[MARKS_OPTIONAL] == MARK_NONE && !table->leaves_doubtful;
    Slice rest = *text, cell;
    size_t cells = 0;
    for (; cells < width; cells++) {
        const TableColumn *column = &table->columns[cells];
        double *number = column->values ? &column->values[point * column->stride] : NULL;
        MarkEvidence *evidence = &marks[column->is_required ? MARKS_REQUIRED : MARKS_OPTIONAL];
        if (!number || !may_be_plain || !take_plain_cell(separator, evidence, &rest, number)) {
            if (!table_cell(&rest, separator, &cell))
                break;
            if (column->is_required && !parse_required_cell(table, cell, evidence, number, err))
                return false;
            if (number && !column->is_required)
                *number = optional_number(table, cell, evidence);
        }
        if (number && column->problem && !(*number >= column->lowest && *number <= FLT_MAX))
            problem = column->problem;
    }
    for (const TableColumn *missing = table->columns + cells; missing < table->columns + width; missing++)
        if (missing->values)
            missing->values[point * missing->stride] = NAN;
    bool overflows = false;
    for (; cells >= width && table_cell(&rest, separator, &cell); cells++)
        overflows |= !slice_is_empty(cell);
    if (overflows || cells < (separator == TABLE_BLANKS ? width : table->least_cells))
        return refuse_width(table, text->at, cells, err);
    if (problem)
        return slice_fail(table->file, text->at, err, "%s", problem);
    *text = rest;
    return true;
}

static bool parse_batch(void *context, Span span)
{
    const ParticleTable *table = context;
    RowBatch batch = table->batches[span.index];
    batch.row_count = 0;
    for (Slice rest = table->texts[span.index]; !slice_is_empty(rest); slice_until(&rest, '\n')) {
        if (!starts_row(table, rest))
            continue;
        if (!parse_row(table, &rest, batch.first_row + batch.row_count++, batch.marks, span.err) ||
            (batch.row_count % SPAN_ITEMS == 0 && !task_continue(span.err)))
            return false;
    }
    table->batches[span.index] = batch;
    return true;
}

// Nearly always the first reading of the marks turns out to be right.
static bool parse_batches(ParticleTable *table, Error *err)
{
    Mark *thousands = table->thousands;
    thousands[MARKS_REQUIRED] = thousands[MARKS_OPTIONAL] = MARK_NONE;
    if (!spans_for(table->batch_count, 1, parse_batch, table, err))
        return false;
    MarkEvidence required = {0}, all = {0};
    for (size_t i = 0; i < table->batch_count; i++) {
        mark_evidence_join(&required, &table->batches[i].marks[MARKS_REQUIRED]);
        mark_evidence_join(&all, &table->batches[i].marks[MARKS_OPTIONAL]);
    }
    bool commas_likely = table->layout.separator == ';';
    if (!mark_evidence_judge(&required, table->file, commas_likely, &thousands[MARKS_REQUIRED], err))
        return false;
    mark_evidence_join(&all, &required);
    table->leaves_doubtful =
        !mark_evidence_judge(&all, table->file, commas_likely, &thousands[MARKS_OPTIONAL], &(Error){0});
    bool was_right =
        thousands[MARKS_REQUIRED] == MARK_NONE && thousands[MARKS_OPTIONAL] == MARK_NONE && !table->leaves_doubtful;
    return was_right || spans_for(table->batch_count, 1, parse_batch, table, err);
}

// Text whose cells may span lines is parsed whole, and may have fewer rows than were counted.
static void number_rows(ParticleTable *table)
{
    bool stays_whole = false;
    for (RowBatch *batch = table->batches; batch < table->batches + table->batch_count; batch++) {
        batch->first_row = table->model.point_count;
        table->model.point_count += batch->row_count;
        stays_whole |= batch->has_open_quote;
    }
    if (stays_whole) {
        table->texts[0] = table->layout.body;
        table->batch_count = 1;
    }
}

static bool is_not_empty(Slice line)
{
    return !slice_is_empty(line);
}

static Slice from_first_row(const ParticleTable *table)
{
    Slice rest = table->layout.body;
    while (!slice_is_empty(rest) && !starts_row(table, rest))
        slice_line(&rest);
    return rest;
}

static bool read_rows(ParticleTable *table, Error *err)
{
    Model *model = &table->model;
    table->texts = slice_split(table->layout.body, is_not_empty, &table->batch_count, err);
    if (!table->texts || !mem_reserve(&table->batches, table->batch_count, err) ||
        !spans_for(table->batch_count, 1, count_batch, table, err))
        return false;
    number_rows(table);
    if (!model_admit(model->point_count, 0, err) ||
        !table_columns_make(table->file, &table->layout, from_first_row(table), model, &table->columns, err))
        return false;
    for (size_t i = 0; i < table->layout.column_count; i++)
        table->least_cells = table->columns[i].is_required ? i + 1 : table->least_cells;
    if (!parse_batches(table, err))
        return false;
    if (table->batch_count == 1)
        model->point_count = table->batches->row_count;
    return true;
}

static bool check_count(const ParticleTable *table, Slice text, bool is_one_of_several, Error *err)
{
    size_t stated = table->layout.stated_count, found = table->model.point_count;
    if (stated == SIZE_MAX && is_one_of_several)
        stated = lammps_stated_count((Slice){text.at, table->layout.header.at});
    return stated == SIZE_MAX || stated == found ||
           slice_fail(table->file, text.at, err, "the %s says that it has %zu particles, but it has %zu%s",
                      is_one_of_several ? "frame" : "file", stated, found,
                      found < stated && text.end == table->file.end ? "; the file ends early" : "");
}

static bool unscale(const ParticleTable *table, Slice text, Error *err)
{
    const TableLayout *layout = &table->layout;
    if (!layout->is_scaled || !(layout->roles & ROLES_POSITION))
        return true;
    double *axes[3];
    for (size_t axis = 0; axis < 3; axis++)
        axes[axis] = table->columns[layout->columns[ROLE_X + axis]].values;
    return lammps_unscale(table->file, (Slice){text.at, layout->header.at}, axes, table->model.point_count, err);
}

typedef struct TableFrames {
    Slice file;
    Slice *texts;
    size_t count;
} TableFrames;

static bool read_frame(void *context, size_t index, Asset *out, Error *err)
{
    const TableFrames *frames = context;
    Slice text = frames->texts[index];
    ParticleTable table = {.file = frames->file};
    if (!table_layout_find(text, &table.layout, err))
        return index && slice_fail(frames->file, text.at, err,
                                   "frame %zu has no rows of particles; was the file cut short?", index + 1);
    bool ok = read_rows(&table, err) && check_count(&table, text, frames->count > 1, err) && unscale(&table, text, err);
    mem_free(table.texts);
    mem_free(table.batches);
    mem_free(table.columns);
    if (ok && !table.model.columns.count)
        ok = slice_fail(frames->file, text.at, err, "no column of the table holds numbers");
    if (ok)
        table_columns_drop_empty(&table.model);
    ok = ok && (frames->count > 1 ? model_to_asset : model_to_frames)(&table.model, out, err);
    model_free(&table.model);
    return ok;
}

static bool find_frames(TableFrames *frames, Error *err)
{
    Slice rest = frames->file;
    do {
        if (frames->count == LIMIT_FRAMES)
            return error_set(err, ERROR_TOO_LARGE, "the file passes the limit of %d frames", LIMIT_FRAMES);
        if (!task_continue(err) || !mem_reserve(&frames->texts, frames->count + 1, err))
            return false;
        frames->texts[frames->count++] = table_take_frame(&rest);
    } while (!slice_is_empty(rest));
    return true;
}

static bool table_read(const ReaderInput *input, Asset *out, Error *err)
{
    TableFrames frames = {.file = input->file};
    bool ok = find_frames(&frames, err) &&
              particle_frames_make(frames.count, slice_size(input->file), read_frame, &frames, out, err);
    mem_free(frames.texts);
    return ok;
}

// Rows of numbers turn up in other formats too, so this is asked last.
static bool table_resembles(Slice file)
{
    TableLayout layout;
    Error err;
    return reader_sees_text(file) && table_layout_find(file, &layout, &err);
}

const Reader table_reader = {
    .extensions = "csv|tsv|xyz|extxyz|pts|txt|dat|lammpstrj", .resembles = table_resembles, .read_asset = table_read};
