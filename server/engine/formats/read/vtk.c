// Legacy VTK, versions 2 to 5.1: finding its arrays, which vtk_dataset.h then reads.
#include <ctype.h>

#include "formats/read/reader.h"
#include "formats/read/vtk_dataset.h"

typedef struct Vtk {
    Values values;
    VtkSlot data;       // Whose attributes come now: the points', the cells', or nobody's.
    size_t tuple_count; // Of each of those.
    size_t components;  // Of the latest array.
    bool has_extent;
    VtkDataset *dataset;
    VtkPiece *piece;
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

static bool take_numbers(const Vtk *vtk, Slice line, size_t count, double *out)
{
    return values_parse_line(line, count, out) ||
           slice_fail(vtk->values.file, line.at, vtk->err, "%zu numbers should follow", count);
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

// A name has %20 for a space, and so on.
static VtkArray named(Slice name, VtkSlot slot, VtkAttribute attribute, size_t components)
{
    VtkArray array = {.slot = slot, .attribute = attribute, .components = components, .where = name.at};
    for (size_t size = 0; !slice_is_empty(name) && size + 1 < sizeof array.name; size++) {
        const char *at = name.at;
        bool is_escape = slice_size(name) >= 3 && *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        array.name[size] = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        name.at += is_escape ? 3 : 1;
    }
    return array;
}

// Passes over the numbers of an array whose type is set, and lists it if it is of use.
static bool take_numbers_of(Vtk *vtk, VtkArray array, size_t tuples)
{
    size_t count = product(vtk->components = array.components, tuples);
    array.count = array.is_bits ? howmany(count, 8) : count;
    array.values = vtk->values;
    return values_skip(&vtk->values, array.type, array.count, vtk->err) &&
           (array.slot == VTK_UNUSED || !array.components || vtk_add_array(vtk->dataset, array, vtk->err));
}

static bool read_array(Vtk *vtk, VtkArray array, size_t tuples, Slice type_name)
{
    size_t count = product(vtk->components = array.components, tuples);
    if (slice_is_any(type_name, "string|utf8_string"))
        return skip_strings(vtk, count);
    if (slice_is(type_name, "variant"))
        return skip_variants(vtk, count);
    array.type = SCALAR_UINT8;
    array.is_bits = slice_is(type_name, "bit") && vtk->values.encoding != ENCODING_TEXT;
    return (slice_is(type_name, "bit") || scalar_named(vtk->values.file, type_name, &array.type, vtk->err)) &&
           take_numbers_of(vtk, array, tuples);
}

// For a line of the form: keyword, count, type.
static bool read_counted(Vtk *vtk, Slice keyword, Slice line, VtkSlot slot, size_t components, size_t *count)
{
    if (slot != VTK_UNUSED && vtk_find_array(vtk->piece, slot))
        return slice_fail(vtk->values.file, line.at, vtk->err, "the file has %.*s twice", SLICE_SHOWN(keyword));
    return take_count(vtk, &line, count) && (*count <= MODEL_MOST_VERTICES || model_admit(*count, 0, vtk->err)) &&
           read_array(vtk, named(keyword, slot, VTK_PLAIN, components), *count, slice_word(&line));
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

// For a line of the form: keyword, type. The first `skipped` numbers are left out.
static bool read_cell_array(Vtk *vtk, VtkSlot slot, size_t skipped, size_t count)
{
    Slice line = next_line(vtk), keyword = slice_word(&line);
    VtkArray array = named(keyword, slot, VTK_PLAIN, 1);
    bool ok = scalar_named(vtk->values.file, slice_word(&line), &array.type, vtk->err) &&
              values_skip(&vtk->values, array.type, skipped, vtk->err) && take_numbers_of(vtk, array, count - skipped);
    skip_metadata(vtk);
    return ok;
}

static bool read_cells(Vtk *vtk, Slice keyword, Slice line)
{
    VtkSlot slot = slice_is(keyword, "CELLS")             ? VTK_CELLS
                   : slice_is(keyword, "POLYGONS")        ? VTK_POLYGONS
                   : slice_is(keyword, "TRIANGLE_STRIPS") ? VTK_STRIPS
                                                          : VTK_UNUSED;
    size_t count, size;
    if (!take_count(vtk, &line, &count) || !take_count(vtk, &line, &size))
        return false;
    if (slot != VTK_UNUSED && vtk_find_array(vtk->piece, slot))
        return slice_fail(vtk->values.file, line.at, vtk->err, "the file has %.*s twice", SLICE_SHOWN(keyword));
    vtk->dataset->has_lines |= size && slice_is(keyword, "LINES");
    if (comes_next(vtk, "OFFSETS")) // They start with a 0.
        return read_cell_array(vtk, slot ? slot + 1 : slot, MIN(count, 1), count) &&
               read_cell_array(vtk, slot, 0, size);
    VtkArray array = named(keyword, slot, VTK_PLAIN, 1);
    array.type = SCALAR_INT32;
    return take_numbers_of(vtk, array, size);
}

static bool read_cell_types(Vtk *vtk, Slice keyword, Slice line)
{
    VtkArray array = named(keyword, VTK_CELL_TYPES, VTK_PLAIN, 1);
    array.type = SCALAR_INT32;
    size_t count;
    return take_count(vtk, &line, &count) && take_numbers_of(vtk, array, count);
}

static bool read_scalars(Vtk *vtk, Slice line)
{
    Slice name = slice_word(&line), type = slice_word(&line);
    size_t components = 1;
    if (!slice_is_empty(line) && !take_count(vtk, &line, &components))
        return false;
    if (comes_next(vtk, "LOOKUP_TABLE"))
        next_line(vtk);
    return read_array(vtk, named(name, vtk->data, VTK_SCALARS, components), vtk->tuple_count, type);
}

static bool round_to_bytes(void *context, Values *values, Span span)
{
    double fraction;
    for (size_t i = span.first; i < span.end; i++) {
        if (!values_next(values, SCALAR_FLOAT, &fraction, span.err))
            return false;
        ((uint8_t *)context)[i] = fraction > 0 ? (uint8_t)MIN(255 * fraction + 0.5, 255) : 0;
    }
    return true;
}

// Colours are bytes in a binary file, and run from 0 to 1 as text. VTK writes all scalars that are bytes in this way,
// so those of one or two components, such as a scan's, become bytes again.
static bool read_color_scalars(Vtk *vtk, Slice line)
{
    VtkArray array = named(slice_word(&line), vtk->data, VTK_COLORS, 0);
    array.type = vtk->values.encoding == ENCODING_TEXT ? SCALAR_FLOAT : SCALAR_UINT8;
    if (!take_count(vtk, &line, &array.components) || !take_numbers_of(vtk, array, vtk->tuple_count))
        return false;
    if (array.type == SCALAR_UINT8 || array.slot == VTK_UNUSED || array.components == 0 || array.components > 2)
        return true;
    VtkArray *listed = &vtk->piece->arrays[vtk->piece->array_count - 1];
    Values text = listed->values;
    uint8_t *bytes = mem_alloc(listed->count, 1, vtk->err);
    if (!bytes)
        return false;
    listed->type = SCALAR_UINT8;
    vtk_array_adopt(listed, bytes, listed->count, ENCODING_LITTLE_ENDIAN);
    return values_read_rows(&text, (Rows){listed->count, 1, 1, round_to_bytes, bytes}, vtk->err);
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
              read_array(vtk, named(name, tuples == vtk->tuple_count ? vtk->data : VTK_UNUSED, VTK_PLAIN, components),
                         tuples, slice_word(&line))))
            return false;
        skip_metadata(vtk);
    }
    return true;
}

static bool start_data(Vtk *vtk, Slice line, bool of_points)
{
    vtk->data = of_points ? VTK_POINT_DATA : VTK_CELL_DATA;
    if (!take_count(vtk, &line, &vtk->tuple_count))
        return false;
    return !of_points || vtk_is_volume(vtk->dataset) ||
           (vtk_find_array(vtk->piece, VTK_POINTS) && vtk->tuple_count == vtk->piece->point_count) ||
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
        return read_array(vtk, named(name, vtk->data, slice_is(keyword, "NORMALS") ? VTK_NORMALS : VTK_PLAIN, count),
                          vtk->tuple_count, slice_word(&line));
    if (slice_is(keyword, "TEXTURE_COORDINATES"))
        return take_count(vtk, &line, &count) &&
               read_array(vtk, named(name, vtk->data, VTK_UVS, count), vtk->tuple_count, slice_word(&line));
    if (slice_is(keyword, "LOOKUP_TABLE"))
        return take_count(vtk, &line, &count) && values_skip(&vtk->values, SCALAR_UINT8, product(4, count), vtk->err);
    vtk->values.rest.at = keyword.at;
    return values_fail(&vtk->values, vtk->err, "a VTK keyword should come here; is the count before it right?");
}

static bool read_shape(Vtk *vtk, Slice line)
{
    static const char *const names[] = {[VTK_POINT_SET] = "POLYDATA|UNSTRUCTURED_GRID",
                                        [VTK_STRUCTURED_GRID] = "STRUCTURED_GRID",
                                        [VTK_IMAGE] = "STRUCTURED_POINTS",
                                        [VTK_RECTILINEAR_GRID] = "RECTILINEAR_GRID"};
    Slice name = slice_word(&line);
    for (vtk->dataset->shape = 0; vtk->dataset->shape < COUNT_OF(names); vtk->dataset->shape++)
        if (slice_is_any(name, names[vtk->dataset->shape]))
            return true;
    return slice_fail(vtk->values.file, line.at, vtk->err,
                      "a dataset of the kind \"%.*s\" is not read; in ParaView, apply Merge Blocks and save that",
                      SLICE_SHOWN(name));
}

static bool read_extent(Vtk *vtk, Slice keyword, Slice line)
{
    double *extent = vtk->piece->extent, sides[3];
    vtk->has_extent = true;
    if (slice_is(keyword, "EXTENT"))
        return take_numbers(vtk, line, 6, extent);
    if (!take_numbers(vtk, line, 3, sides))
        return false;
    for (int axis = 0; axis < 3; axis++)
        extent[2 * axis + 1] = extent[2 * axis] + sides[axis] - 1;
    return true;
}

static bool read_section(Vtk *vtk, Slice line)
{
    Slice keyword = slice_word(&line);
    size_t count;
    if (slice_is(keyword, "DATASET"))
        return read_shape(vtk, line);
    if (slice_is_any(keyword, "DIMENSIONS|EXTENT"))
        return !vtk_is_volume(vtk->dataset) || read_extent(vtk, keyword, line);
    if (slice_is_any(keyword, "SPACING|ASPECT_RATIO"))
        return take_numbers(vtk, line, 3, vtk->dataset->spacing);
    if (slice_is(keyword, "ORIGIN"))
        return take_numbers(vtk, line, 3, vtk->dataset->origin);
    if (slice_is(keyword, "DIRECTION"))
        return take_numbers(vtk, line, 9, vtk->dataset->direction);
    if (slice_is(keyword, "POINTS"))
        return read_counted(vtk, keyword, line, VTK_POINTS, 3, &vtk->piece->point_count);
    if (slice_is_any(keyword, "X_COORDINATES|Y_COORDINATES|Z_COORDINATES"))
        return read_counted(vtk, keyword, line, VTK_X_COORDINATES + (toupper(*keyword.at) - 'X'), 1, &count);
    if (slice_is_any(keyword, "CELLS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS"))
        return read_cells(vtk, keyword, line);
    if (slice_is(keyword, "CELL_TYPES"))
        return read_cell_types(vtk, keyword, line);
    if (slice_is(keyword, "BLANKING"))
        return read_counted(vtk, keyword, line, VTK_UNUSED, 1, &count);
    if (slice_is_any(keyword, "POINT_DATA|CELL_DATA"))
        return start_data(vtk, line, slice_is(keyword, "POINT_DATA"));
    if (slice_is(keyword, "SCALARS"))
        return read_scalars(vtk, line);
    if (slice_is(keyword, "COLOR_SCALARS"))
        return read_color_scalars(vtk, line);
    if (slice_is(keyword, "FIELD"))
        return read_field(vtk, line);
    return read_attribute(vtk, keyword, line);
}

static bool vtk_recognises(Slice file)
{
    return slice_starts(slice_trim(slice_head(file, KIB)), "# vtk DataFile");
}

static bool find_arrays(VtkDataset *dataset, Error *err)
{
    Slice file = dataset->file;
    Vtk vtk = {.values = {file, file, ENCODING_TEXT}, .dataset = dataset, .err = err};
    if (!vtk_recognises(file))
        return slice_fail(file, file.at, err, "a VTK file starts with \"# vtk DataFile\", or is XML");
    next_line(&vtk);
    slice_line(&vtk.values.rest); // The title.
    Slice encoding = next_line(&vtk), last = encoding;
    if (!slice_is_any(encoding, "ASCII|BINARY"))
        return slice_fail(file, encoding.at, err, "ASCII or BINARY should follow the title");
    vtk.values.encoding = slice_is(encoding, "ASCII") ? ENCODING_TEXT : ENCODING_BIG_ENDIAN;
    vtk.piece = vtk_add_piece(dataset, err);
    if (!vtk.piece)
        return false;
    for (Slice line; !slice_is_empty(line = next_line(&vtk)); skip_metadata(&vtk))
        if (!read_section(&vtk, last = line) || !task_continue(err))
            return false;
    if (vtk_is_volume(dataset))
        return vtk.has_extent || slice_fail(file, last.at, err, "this dataset lists no points, so it needs DIMENSIONS");
    return vtk_find_array(vtk.piece, VTK_POINTS) || slice_fail_early(file, err);
}

static bool vtk_read(const ReaderInput *input, Asset *out, Error *err)
{
    VtkDataset dataset = VTK_DATASET(input->file);
    bool ok = find_arrays(&dataset, err) && vtk_choose_samples(&dataset, err) &&
              vtk_to_asset(&dataset, input->may_borrow, out, err);
    vtk_dataset_free(&dataset);
    return ok;
}

const Reader vtk_reader = {.extensions = "vtk", .recognises = vtk_recognises, .read_asset = vtk_read};
