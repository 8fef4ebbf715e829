// OFF, as the Geomview manual's "OFF Files" has it: [ST][C][N][4][n]OFF, the counts, then a line for each vertex and
// face.
#include "formats/read/face_colors.h"
#include "formats/read/reader.h"
#include "formats/read/values.h"

enum { OFF_MOST_NUMBERS = 13 }; // On a vertex's line: x y z w, a normal, a colour and a UV.

typedef struct OffLayout {
    bool has_uvs, has_colors, has_normals, is_homogeneous, has_dimension;
} OffLayout;

typedef struct Off {
    Values text;
    OffLayout layout;
    ColorSums face_colors;
    Model *model;
    Error *err;
} Off;

// The next that is not empty, without its comment.
static Slice next_line(Slice *rest)
{
    Slice line = {rest->at, rest->at};
    while (slice_is_empty(line) && !slice_is_empty(*rest)) {
        line = slice_until(rest, '\n');
        line = slice_trim(slice_until(&line, '#'));
    }
    return line;
}

// The counts may follow with no space, as they do in ModelNet.
static bool take_keyword(Slice *line, OffLayout *out)
{
    Slice rest = *line;
    OffLayout layout = {.has_uvs = slice_take(&rest, 'S') && slice_take(&rest, 'T')};
    layout.has_colors = slice_take(&rest, 'C');
    layout.has_normals = slice_take(&rest, 'N');
    layout.has_colors |= slice_take(&rest, 'C');
    layout.is_homogeneous = slice_take(&rest, '4');
    layout.has_dimension = slice_take(&rest, 'n');
    if (!slice_starts(rest, "OFF"))
        return false;
    line->at = rest.at + strlen("OFF");
    *out = layout;
    return true;
}

static bool take_count(const Off *off, Slice *line, const char *what, size_t *out)
{
    Slice word = slice_word(line);
    if (slice_is_empty(word) && word.at == off->text.file.end)
        return slice_fail_early(off->text.file, off->err);
    return slice_count(word, out) ||
           slice_fail(off->text.file, word.at, off->err, "%s should come here, not \"%.*s\"", what, SLICE_SHOWN(word));
}

static bool take_header_count(Off *off, Slice *line, const char *what, size_t *out)
{
    if (slice_is_empty(slice_trim(*line)))
        *line = next_line(&off->text.rest);
    return take_count(off, line, what, out);
}

static bool read_header(Off *off, size_t *face_count)
{
    Slice line = next_line(&off->text.rest);
    size_t dimension = 3;
    if (take_keyword(&line, &off->layout) && slice_is(slice_trim(line), "BINARY"))
        return slice_fail(off->text.file, line.at, off->err, "binary OFF is not read; save it as text");
    if (off->layout.has_dimension && !take_header_count(off, &line, "the dimension", &dimension))
        return false;
    if (dimension != 3)
        return slice_fail(off->text.file, line.at, off->err, "the vertices must have 3 dimensions, not %zu", dimension);
    return take_header_count(off, &line, "the count of vertices", &off->model->point_count) &&
           take_count(off, &line, "the count of faces", face_count) &&
           model_admit(off->model->point_count, *face_count, off->err) &&
           values_expect(&off->text, 3 * off->model->point_count + *face_count, 0, 1, off->err);
}

// Takes up to `most`, and says how many.
static bool take_numbers(const Off *off, Slice *line, size_t most, double *numbers, size_t *count)
{
    *count = 0;
    for (Slice word; *count < most && !slice_is_empty(word = slice_word(line)); ++*count)
        if (!values_parse(&off->text, word, &numbers[*count], off->err))
            return false;
    return true;
}

static unsigned roles_of(OffLayout layout)
{
    return ROLES_POSITION | (layout.has_normals ? ROLES_NORMAL : 0) | (layout.has_uvs ? ROLES_UV : 0) |
           (layout.has_colors ? ROLES_COLOR | 1 << ROLE_ALPHA : 0);
}

// A colour has three or four numbers. It may also be missing, or be an index into a map that the file does not hold.
static void set_color(const double *numbers, size_t count, double color[4])
{
    for (size_t i = 0; i < 4; i++)
        color[i] = count >= 3 && i < count ? numbers[i] : NAN;
}

static bool read_vertex(Off *off, size_t point)
{
    OffLayout layout = off->layout;
    Slice line = next_line(&off->text.rest);
    double numbers[OFF_MOST_NUMBERS], values[ROLE_NONE];
    size_t count, normal = 3 + layout.is_homogeneous, color = normal + 3 * layout.has_normals;
    size_t least = color + 2 * layout.has_uvs;
    if (slice_is_empty(line))
        return slice_fail_early(off->text.file, off->err);
    if (!take_numbers(off, &line, OFF_MOST_NUMBERS, numbers, &count))
        return false;
    if (count < least)
        return slice_fail(off->text.file, line.at, off->err, "a vertex needs %zu numbers, not %zu", least, count);
    for (int axis = 0; axis < 3; axis++) {
        values[ROLE_X + axis] = layout.is_homogeneous ? numbers[axis] / numbers[3] : numbers[axis];
        values[ROLE_NORMAL_X + axis] = layout.has_normals ? numbers[normal + axis] : 0;
    }
    set_color(&numbers[color], count - least, &values[ROLE_RED]);
    memcpy(&values[ROLE_U], &numbers[count - 2], 2 * sizeof *values);
    const char *problem = model_set_point(off->model, point, roles_of(layout), values);
    return !problem || slice_fail(off->text.file, line.at, off->err, "%s", problem);
}

static bool read_face(Off *off)
{
    Model *model = off->model;
    Slice line = next_line(&off->text.rest);
    size_t count, point, first = model->corner_count;
    if (!take_count(off, &line, "a face's count of corners", &count))
        return false;
    for (; count; count--) {
        if (!take_count(off, &line, "a vertex's number", &point))
            return false;
        if (point >= model->point_count)
            return slice_fail(off->text.file, line.at, off->err,
                              "a face uses vertex %zu, but there are %zu, counted from 0", point, model->point_count);
        if (!model_add_corner(model, (uint32_t)point, off->err))
            return false;
    }
    double numbers[4], color[4];
    if (!take_numbers(off, &line, 4, numbers, &count))
        return false;
    set_color(numbers, count, color);
    if (count >= 3 && !off->layout.has_colors && !color_sums_add_face(&off->face_colors, model, first, color, off->err))
        return false;
    return model_end_face(model, off->err);
}

// Only edges, of two numbers each, may follow the faces.
static bool check_end(Off *off)
{
    for (Slice line; !slice_is_empty(line = next_line(&off->text.rest));)
        if (slice_skip_words(&line, 3))
            return slice_fail(off->text.file, line.at, off->err,
                              "there are more vertices or faces than the header counts");
    return true;
}

static bool off_read(Slice file, Model *out, Error *err)
{
    Off off = {.text = {file, file, ENCODING_TEXT}, .model = out, .err = err};
    size_t face_count = 0;
    bool ok = read_header(&off, &face_count) && model_alloc_points(out, roles_of(off.layout), err);
    for (size_t i = 0; ok && i < out->point_count + face_count; i++)
        ok = (i < out->point_count ? read_vertex(&off, i) : read_face(&off)) && (i % SPAN_ITEMS || task_continue(err));
    ok = ok && check_end(&off) && color_sums_apply(&off.face_colors, out, err);
    mem_free(off.face_colors.points);
    return ok;
}

// A table's first column may well be named "offset", or "off".
static bool off_recognises(Slice file)
{
    Slice head = slice_head(file, READER_SNIFF_BYTES), line = next_line(&head);
    size_t count;
    if (!take_keyword(&line, &(OffLayout){0}))
        return false;
    if (slice_is_empty(line))
        line = next_line(&head);
    Slice word = slice_word(&line);
    return slice_count(word, &count) || slice_is(word, "BINARY");
}

const Reader off_reader = {.extensions = "off|coff|noff", .recognises = off_recognises, .read_model = off_read};
