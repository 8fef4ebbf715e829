// Particles from CSV and XYZ. Batches of rows are counted, then parsed straight into place, both in parallel.
#include "formats/read/cell_number.h"
#include "formats/read/lammps.h"
#include "formats/read/reader.h"
#include "formats/read/table_layout.h"
#include "formats/spans.h"

typedef struct RowBatch {
    size_t first_row, row_count;
    bool has_open_quote; // On some line, so that a cell may run on into the next.
    MarkEvidence marks;
} RowBatch;

typedef struct ParticleTable {
    Slice file;
    TableLayout layout;
    size_t role_count;
    ValueRole order[ROLE_NONE]; // By column.
    Slice *texts;
    RowBatch *batches;
    size_t batch_count;
    Mark thousands;
    Model *model;
} ParticleTable;

// Files joined end to end repeat their header, and a spreadsheet may sum up its columns.
static bool is_row(const ParticleTable *table, Slice line)
{
    Slice header = table->layout.header, first;
    if (table_is_filler(line) ||
        (slice_size(line) == slice_size(header) && memcmp(line.at, header.at, slice_size(line)) == 0))
        return false;
    return is_digit(*line.at) || *line.at == '-' || !table_cell(&line, table->layout.separator, &first) ||
           !slice_is_any(first, "total|totals|total:|grand total|sum|mean|average");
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
        Slice line = slice_line(&rest);
        batch.row_count += is_row(table, line);
        batch.has_open_quote |= has_quotes && has_open_quote(line);
    }
    table->batches[span.index] = batch;
    return true;
}

static bool parse_cell(const ParticleTable *table, Slice cell, MarkEvidence *marks, double *out, Error *err)
{
    if (slice_is_empty(cell))
        return slice_fail(table->file, cell.at, err, "a cell is empty where a number should be");
    return cell_number(cell, table->thousands, marks, out) ||
           slice_fail(table->file, cell.at, err, "\"%.*s\" is not a number", SLICE_SHOWN(cell));
}

static bool refuse_width(const ParticleTable *table, const char *row, size_t cells, Error *err)
{
    const TableLayout *layout = &table->layout;
    if (layout->stated_count != SIZE_MAX && cells == 1)
        return slice_fail(table->file, row, err, "a second frame seems to start; upload each frame as its own file");
    if (cells + 1 == layout->column_count && layout->separator != TABLE_BLANKS)
        return slice_fail(table->file, row, err, "the last cell is empty or missing, where a number should be");
    return slice_fail(table->file, row, err, "the row has %zu cells, but the %s has %zu%s", cells,
                      slice_is_empty(layout->header) ? "first" : "header", layout->column_count,
                      cells > layout->column_count && layout->separator == ',' ? "; quote any cell with a comma" : "");
}

// Takes the usual cell in one pass: a bare number that tells nothing new about the file's marks.
ALWAYS_INLINE bool take_plain_cell(const ParticleTable *table, const MarkEvidence *marks, Slice *rest, double *out)
{
    Slice after = *rest;
    if (table->thousands != MARK_NONE || !marks->decimal[MARK_POINT].at || !slice_take_number(&after, false, out) ||
        (after.at - rest->at > 4 && after.at[-4] == '.' && !marks->doubtful[MARK_POINT].at))
        return false;
    slice_take(&after, '\r');
    if (!slice_is_empty(after) && *after.at != '\n' && !slice_take(&after, table->layout.separator))
        return false;
    *rest = after;
    return true;
}

// Between white space a missing cell would shift the others, so there the count must be exact.
static bool parse_row(const ParticleTable *table, Slice *rest, size_t point, MarkEvidence *marks, Error *err)
{
    const TableLayout *layout = &table->layout;
    const char *row = rest->at;
    double numbers[ROLE_NONE];
    size_t cells = 0, filled = 0, found = 0;
    for (Slice cell = {0};; cells++) {
        bool wanted = found < table->role_count && cells == layout->columns[table->order[found]];
        double *number = wanted ? &numbers[table->order[found]] : NULL;
        bool plain = wanted && take_plain_cell(table, marks, rest, number);
        if (!plain && !table_cell(rest, layout->separator, &cell))
            break;
        if (wanted && !plain && !parse_cell(table, cell, marks, number, err))
            return false;
        filled = wanted || !slice_is_empty(cell) ? cells + 1 : filled;
        found += wanted;
    }
    if (found < table->role_count || filled > layout->column_count ||
        (layout->separator == TABLE_BLANKS && cells < layout->column_count))
        return refuse_width(table, row, cells, err);
    const char *problem = model_set_point(table->model, point, layout->roles, numbers);
    return !problem || slice_fail(table->file, row, err, "%s", problem);
}

static bool parse_batch(void *context, Span span)
{
    const ParticleTable *table = context;
    RowBatch batch = table->batches[span.index];
    batch.row_count = 0;
    for (Slice rest = table->texts[span.index]; !slice_is_empty(rest); slice_until(&rest, '\n')) {
        Slice ahead = rest;
        if (!is_row(table, slice_line(&ahead)))
            continue;
        if (!parse_row(table, &rest, batch.first_row + batch.row_count++, &batch.marks, span.err) ||
            (batch.row_count % SPAN_ITEMS == 0 && !task_continue(span.err)))
            return false;
    }
    table->batches[span.index] = batch;
    return true;
}

// Nearly always the first reading of the marks turns out to be right.
static bool parse_batches(ParticleTable *table, Error *err)
{
    table->thousands = MARK_NONE;
    if (!spans_for(table->batch_count, 1, parse_batch, table, err))
        return false;
    MarkEvidence marks = {0};
    for (size_t i = 0; i < table->batch_count; i++)
        mark_evidence_join(&marks, &table->batches[i].marks);
    return mark_evidence_judge(&marks, table->file, table->layout.separator == ';', &table->thousands, err) &&
           (table->thousands == MARK_NONE || spans_for(table->batch_count, 1, parse_batch, table, err));
}

// Three unnamed columns after the position may as well be a normal or a velocity, unless all are bytes.
static void drop_doubtful_colors(Model *model)
{
    bool bytes = true, bright = false;
    for (size_t i = 0; bytes && i < 4 * model->point_count; i++) {
        float value = model->colors[i];
        bytes = i % 4 == 3 || (value >= 0 && value <= 255 && value == floorf(value));
        bright |= value > 15;
    }
    if (bytes && bright)
        return;
    mem_free(model->colors);
    model->colors = NULL;
}

static void order_roles(ParticleTable *table)
{
    const size_t *columns = table->layout.columns;
    for (ValueRole role = 0; role < ROLE_NONE; role++) {
        if (!(table->layout.roles & 1u << role))
            continue;
        size_t place = table->role_count++;
        for (; place && columns[table->order[place - 1]] > columns[role]; place--)
            table->order[place] = table->order[place - 1];
        table->order[place] = role;
    }
}

// Text whose cells may span lines is parsed whole, and may have fewer rows than were counted.
static void number_rows(ParticleTable *table)
{
    bool stays_whole = false;
    for (RowBatch *batch = table->batches; batch < table->batches + table->batch_count; batch++) {
        batch->first_row = table->model->point_count;
        table->model->point_count += batch->row_count;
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

static bool read_rows(ParticleTable *table, Error *err)
{
    Model *model = table->model;
    table->texts = slice_split(table->layout.body, is_not_empty, &table->batch_count, err);
    if (!table->texts || !mem_reserve(&table->batches, table->batch_count, err) ||
        !spans_for(table->batch_count, 1, count_batch, table, err))
        return false;
    number_rows(table);
    if (!model_admit(model->point_count, 0, err) || !model_alloc_points(model, table->layout.roles, err) ||
        !parse_batches(table, err))
        return false;
    if (table->batch_count == 1)
        model->point_count = table->batches->row_count;
    return true;
}

static bool check_count(const ParticleTable *table, Error *err)
{
    size_t stated = table->layout.stated_count, found = table->model->point_count;
    return stated == SIZE_MAX || stated == found ||
           slice_fail(table->file, table->file.at, err, "the file says that it has %zu particles, but it has %zu%s",
                      stated, found, found < stated ? "; the file ends early" : "");
}

// A few balls may well stand at x = 0, 1, 2; a long run of such values is more likely the rows' own numbers.
static bool check_not_numbered(const ParticleTable *table, Error *err)
{
    enum { LONG_RUN = 16 };
    const Model *model = table->model;
    const TableLayout *layout = &table->layout;
    bool numbered = slice_is_empty(layout->header) && layout->columns[ROLE_X] == 0 && layout->column_count > 3 &&
                    model->point_count >= LONG_RUN;
    for (size_t i = 1; numbered && i < model->point_count; i++)
        numbered = model->points[i].x == model->points[i - 1].x + 1;
    return !numbered || slice_fail(table->file, layout->body.at, err,
                                   "the first column may be x or the row's number; add a header that names x, y and z");
}

static bool table_read(Slice file, Model *out, Error *err)
{
    ParticleTable table = {.file = file, .model = out};
    if (!table_layout_find(file, &table.layout, err))
        return false;
    order_roles(&table);
    bool ok = read_rows(&table, err) && check_count(&table, err) && check_not_numbered(&table, err) &&
              (!table.layout.is_scaled || lammps_unscale((Slice){file.at, table.layout.header.at}, out, err));
    if (ok && out->colors && slice_is_empty(table.layout.header))
        drop_doubtful_colors(out);
    mem_free(table.texts);
    mem_free(table.batches);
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
    .extensions = "csv|tsv|xyz|extxyz|pts|txt|dat", .resembles = table_resembles, .read_model = table_read};
