// Legacy VTK, versions 2 to 5.1, as particles: its points, with any radius and colour among their data.
#include "formats/read/points.h"
#include "formats/read/reader.h"
#include "formats/read/roles.h"

typedef struct Vtk {
    Values values;
    bool in_point_data;
    size_t tuple_count; // Of each attribute of the current POINT_DATA or CELL_DATA.
    size_t components;  // Of the latest array.
    Model *model;
    Error *err;
} Vtk;

// Takes the next line that has a word on it. Binary data starts right after.
static Slice next_line(Vtk *vtk)
{
    slice_skip_blanks(&vtk->values.rest);
    return slice_line(&vtk->values.rest);
}

static bool comes_next(const Vtk *vtk, const char *keyword)
{
    Slice rest = vtk->values.rest;
    slice_skip_blanks(&rest);
    return slice_starts(rest, keyword);
}

static bool take_count(const Vtk *vtk, Slice *line, size_t *out)
{
    Slice word = slice_word(line);
    return slice_count(word, out) ||
           slice_fail(vtk->values.file, word.at, vtk->err, "a count should follow, not \"%.*s\"", SLICE_SHOWN(word));
}

// Reads a tuple for each point into the roles that start at `first`.
static bool read_tuples(Vtk *vtk, ValueRole first, size_t components, Scalar type)
{
    PointLayout layout = {.row_size = components * scalar_size(type), .field_count = components};
    for (size_t i = 0; i < components; i++)
        layout.fields[i] = (struct PointField){first + i, type, i * scalar_size(type)};
    unsigned roles = ((1u << components) - 1) << first;
    vtk->components = components;
    if (first == ROLE_RED)
        vtk->model->color_scale = scalar_color_scale(type);
    return values_expect(&vtk->values, vtk->model->point_count, layout.row_size, components, vtk->err) &&
           model_alloc_points(vtk->model, roles, vtk->err) && points_read(&vtk->values, &layout, vtk->model, vtk->err);
}

// As text each has a line. In binary the top two bits of a string's length say how many bytes that length takes.
static bool skip_strings(Vtk *vtk, size_t count)
{
    Values *values = &vtk->values;
    for (; count; count--) {
        if (slice_is_empty(values->rest))
            return slice_fail_early(values->file, vtk->err);
        if (values->encoding == ENCODING_TEXT) {
            slice_line(&values->rest);
            continue;
        }
        size_t size = (size_t)8 >> ((uint8_t)*values->rest.at >> 6);
        if (!values_expect(values, 1, size, 0, vtk->err))
            return false;
        size_t length = scalar_bits(values->rest.at, size, ENCODING_BIG_ENDIAN) & (UINT64_MAX >> (66 - 8 * size));
        if (!values_skip(values, SCALAR_UINT8, size + length, vtk->err))
            return false;
    }
    return true;
}

// Each is a line of text with its type and value, in a binary file too.
static bool skip_variants(Vtk *vtk, size_t count)
{
    for (; count; count--)
        if (slice_is_empty(next_line(vtk)))
            return slice_fail_early(vtk->values.file, vtk->err);
    return true;
}

static size_t product(size_t a, size_t b)
{
    return b && a > SIZE_MAX / 2 / b ? SIZE_MAX / 2 : a * b;
}

static bool read_array(Vtk *vtk, ValueRole role, size_t components, size_t tuples, Slice type_name)
{
    size_t count = product(vtk->components = components, tuples);
    bool text = vtk->values.encoding == ENCODING_TEXT;
    if (slice_is_any(type_name, "string|utf8_string"))
        return skip_strings(vtk, count);
    if (slice_is(type_name, "variant"))
        return skip_variants(vtk, count);
    if (slice_is(type_name, "bit"))
        return values_skip(&vtk->values, SCALAR_UINT8, text ? count : howmany(count, 8), vtk->err);
    Scalar type;
    if (!scalar_named(vtk->values.file, type_name, &type, vtk->err))
        return false;
    if (role != ROLE_NONE && vtk->in_point_data && tuples == vtk->model->point_count)
        return read_tuples(vtk, role, components, type);
    return values_skip(&vtk->values, type, count, vtk->err);
}

static bool read_points(Vtk *vtk, Slice line)
{
    Scalar type;
    if (vtk->model->points)
        return slice_fail(vtk->values.file, line.at, vtk->err, "the file has POINTS twice");
    return take_count(vtk, &line, &vtk->model->point_count) && model_admit(vtk->model->point_count, 0, vtk->err) &&
           scalar_named(vtk->values.file, slice_word(&line), &type, vtk->err) && read_tuples(vtk, ROLE_X, 3, type);
}

// It describes the array before it, and runs to an empty line; but a component with no name has an empty line too.
static void skip_metadata(Vtk *vtk)
{
    if (!comes_next(vtk, "METADATA"))
        return;
    Slice *rest = &vtk->values.rest;
    for (Slice line = next_line(vtk); !slice_is_empty(line); line = slice_line(rest))
        for (size_t i = 0; slice_is(line, "COMPONENT_NAMES") && i < vtk->components && !slice_is_empty(*rest); i++)
            slice_line(rest);
}

static bool skip_cell_array(Vtk *vtk, size_t count)
{
    Slice line = next_line(vtk);
    slice_word(&line);
    bool ok = read_array(vtk, ROLE_NONE, 1, count, slice_word(&line));
    skip_metadata(vtk);
    return ok;
}

static bool skip_cells(Vtk *vtk, Slice line)
{
    size_t count, size;
    if (!take_count(vtk, &line, &count) || !take_count(vtk, &line, &size))
        return false;
    if (comes_next(vtk, "OFFSETS"))
        return skip_cell_array(vtk, count) && skip_cell_array(vtk, size);
    return values_skip(&vtk->values, SCALAR_INT32, size, vtk->err);
}

static bool read_scalars(Vtk *vtk, Slice line)
{
    Slice name = slice_word(&line), type = slice_word(&line);
    size_t components = 1;
    if (!slice_is_empty(line) && !take_count(vtk, &line, &components))
        return false;
    if (comes_next(vtk, "LOOKUP_TABLE"))
        next_line(vtk);
    return read_array(vtk, role_of_array(name, components), components, vtk->tuple_count, type);
}

// Colours are bytes in a binary file, and run from 0 to 1 as text.
static bool read_color_scalars(Vtk *vtk, Slice line)
{
    slice_word(&line);
    if (!take_count(vtk, &line, &vtk->components))
        return false;
    size_t components = vtk->components;
    if (vtk->in_point_data && (components == 3 || components == 4))
        return read_tuples(vtk, ROLE_RED, components,
                           vtk->values.encoding == ENCODING_TEXT ? SCALAR_FLOAT : SCALAR_UINT8);
    return values_skip(&vtk->values, SCALAR_UINT8, product(components, vtk->tuple_count), vtk->err);
}

static bool read_field(Vtk *vtk, Slice line)
{
    size_t array_count, components, tuples;
    slice_word(&line);
    if (!take_count(vtk, &line, &array_count))
        return false;
    for (; array_count; array_count--) {
        line = next_line(vtk);
        Slice name = slice_word(&line);
        if (slice_is_empty(name))
            return slice_fail_early(vtk->values.file, vtk->err);
        if (!slice_is(name, "NULL_ARRAY") &&
            !(take_count(vtk, &line, &components) && take_count(vtk, &line, &tuples) &&
              read_array(vtk, role_of_array(name, components), components, tuples, slice_word(&line))))
            return false;
        skip_metadata(vtk);
    }
    return true;
}

static bool start_data(Vtk *vtk, Slice line, bool of_points)
{
    vtk->in_point_data = of_points;
    if (!take_count(vtk, &line, &vtk->tuple_count))
        return false;
    return !of_points || (vtk->model->points && vtk->tuple_count == vtk->model->point_count) ||
           slice_fail(vtk->values.file, line.at, vtk->err, "POINT_DATA must follow POINTS, and have the same count");
}

// Attributes whose line is: keyword, name, type.
static size_t fixed_components(Slice keyword)
{
    return slice_is_any(keyword, "VECTORS|NORMALS")                      ? 3
           : slice_is_any(keyword, "GLOBAL_IDS|PEDIGREE_IDS|EDGE_FLAGS") ? 1
           : slice_is(keyword, "TENSORS6")                               ? 6
           : slice_is(keyword, "TENSORS")                                ? 9
                                                                         : 0;
}

static bool read_attribute(Vtk *vtk, Slice keyword, Slice line)
{
    Slice name = slice_word(&line);
    size_t count = fixed_components(keyword);
    if (count)
        return read_array(vtk, role_of_array(name, count), count, vtk->tuple_count, slice_word(&line));
    if (slice_is(keyword, "TEXTURE_COORDINATES"))
        return take_count(vtk, &line, &count) && read_array(vtk, ROLE_NONE, count, vtk->tuple_count, slice_word(&line));
    if (slice_is(keyword, "LOOKUP_TABLE"))
        return take_count(vtk, &line, &count) && values_skip(&vtk->values, SCALAR_UINT8, product(4, count), vtk->err);
    vtk->values.rest.at = keyword.at;
    return values_fail(&vtk->values, vtk->err, "a VTK keyword should come here; is the count before it right?");
}

static bool read_section(Vtk *vtk, Slice line)
{
    Slice keyword = slice_word(&line);
    size_t count;
    if (slice_is(keyword, "DATASET"))
        return slice_is_any(slice_word(&line), "POLYDATA|UNSTRUCTURED_GRID|STRUCTURED_GRID") ||
               slice_fail(vtk->values.file, line.at, vtk->err, "this dataset lists no points; save a volume as NRRD");
    if (slice_is(keyword, "POINTS"))
        return read_points(vtk, line);
    if (slice_is_any(keyword, "CELLS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS"))
        return skip_cells(vtk, line);
    if (slice_is(keyword, "CELL_TYPES"))
        return take_count(vtk, &line, &count) && values_skip(&vtk->values, SCALAR_INT32, count, vtk->err);
    if (slice_is(keyword, "BLANKING"))
        return take_count(vtk, &line, &count) && read_array(vtk, ROLE_NONE, 1, count, slice_word(&line));
    if (slice_is_any(keyword, "POINT_DATA|CELL_DATA"))
        return start_data(vtk, line, slice_is(keyword, "POINT_DATA"));
    if (slice_is(keyword, "SCALARS"))
        return read_scalars(vtk, line);
    if (slice_is(keyword, "COLOR_SCALARS"))
        return read_color_scalars(vtk, line);
    if (slice_is(keyword, "FIELD"))
        return read_field(vtk, line);
    return slice_is_any(keyword, "DIMENSIONS|EXTENT") || read_attribute(vtk, keyword, line);
}

static bool vtk_recognises(Slice file)
{
    return slice_starts(slice_trim(slice_head(file, KIB)), "# vtk DataFile");
}

static bool vtk_read(Slice file, Model *out, Error *err)
{
    Vtk vtk = {.values = {file, file, ENCODING_TEXT}, .model = out, .err = err};
    if (!vtk_recognises(file))
        return slice_fail(file, file.at, err, "only legacy VTK is read, which starts with \"# vtk DataFile\"");
    next_line(&vtk);
    slice_line(&vtk.values.rest); // The title.
    Slice encoding = next_line(&vtk);
    if (!slice_is_any(encoding, "ASCII|BINARY"))
        return slice_fail(file, encoding.at, err, "ASCII or BINARY should follow the title");
    vtk.values.encoding = slice_is(encoding, "ASCII") ? ENCODING_TEXT : ENCODING_BIG_ENDIAN;
    for (Slice line; !slice_is_empty(line = next_line(&vtk)); skip_metadata(&vtk))
        if (!read_section(&vtk, line))
            return false;
    return out->points || slice_fail_early(file, err);
}

const Reader vtk_reader = {.extensions = "vtk|vtp|vtu", .recognises = vtk_recognises, .read_model = vtk_read};
