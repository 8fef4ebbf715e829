// NumPy arrays. Coordinate i runs along the array's axis i; of four axes, the first is time.
#include "formats/read/npy.h"

#include "formats/half.h"
#include "formats/read/npy_particles.h"
#include "formats/read/reader.h"
#include "formats/read/samples.h"

#define MAGIC "\x93NUMPY"

bool npy_type_named(Slice name, NpyType *out)
{
    static const char *const names[SCALAR_COUNT] = {"f4", "f8", "i1", "u1|b1", "i2", "u2|f2", "i4", "u4", "i8", "u8"};
    out->encoding = slice_starts(name, ">") ? ENCODING_BIG_ENDIAN : ENCODING_LITTLE_ENDIAN;
    name.at += slice_is_any(slice_head(name, 1), "<|>|=") || slice_starts(name, "|");
    out->is_half = slice_is(name, "f2");
    return !slice_is_empty(name) && *name.at >= 'a' && scalar_among(name, names, &out->scalar); // U4 is text.
}

Slice npy_take_literal(Slice *rest)
{
    const char *start = rest->at;
    for (int depth = 0; !slice_is_empty(*rest);) {
        char letter = *rest->at++;
        depth += (letter == '(' || letter == '[' || letter == '{') - (letter == ')' || letter == ']' || letter == '}');
        if (letter == '\'' || letter == '"')
            slice_until(rest, letter);
        else if (depth < 0 || (depth == 0 && (letter == ',' || letter == ':')))
            return slice_trim((Slice){start, rest->at - 1});
    }
    return slice_trim((Slice){start, rest->at});
}

Slice npy_unquoted(Slice text)
{
    return slice_take(&text, '\'') || slice_take(&text, '"') ? slice_until(&text, text.at[-1]) : text;
}

static bool parse_shape(Slice tuple, NpyHeader *out)
{
    if (!slice_take(&tuple, '('))
        return false;
    for (Slice size; !slice_is_empty(size = npy_take_literal(&tuple)); out->axes++)
        if (out->axes == NPY_MOST_AXES || !slice_count(slice_until(&size, 'L'), &out->shape[out->axes]))
            return false;
    return true;
}

static bool npy_header_read(Slice file, NpyHeader *out, Error *err)
{
    *out = (NpyHeader){.fields = {file.at, file.at}};
    if (slice_size(file) < 12 || !slice_starts(file, MAGIC) || file.at[6] < 1 || file.at[6] > 3)
        return error_set(err, ERROR_UNREADABLE, "byte 0: this is no NumPy file of format version 1, 2 or 3");
    size_t start = file.at[6] == 1 ? 10 : 12, length = scalar_bits(file.at + 8, start - 8, ENCODING_LITTLE_ENDIAN);
    if (length > MIB)
        return error_set(err, ERROR_TOO_LARGE, "byte 8: a header of %zu bytes passes the limit of 1 MiB", length);
    if (start + length > slice_size(file))
        return slice_fail_early(file, err);
    Slice rest = {file.at + start, file.at + start + length}, type = out->fields, shape = type, order = type;
    slice_until(&rest, '{');
    while (!slice_is_empty(rest)) {
        Slice key = npy_unquoted(npy_take_literal(&rest)), value = npy_take_literal(&rest);
        type = slice_is(key, "descr") ? value : type;
        shape = slice_is(key, "shape") ? value : shape;
        order = slice_is(key, "fortran_order") ? value : order;
    }
    if (!parse_shape(shape, out) || !slice_is_any(order, "True|False"))
        return error_set(err, ERROR_UNREADABLE,
                         "byte %zu: the header must give fortran_order, and a shape of up to %d axes", start,
                         NPY_MOST_AXES);
    out->fortran_order = slice_is(order, "True");
    if (slice_starts(type, "["))
        out->fields = type;
    else if (!npy_type_named(npy_unquoted(type), &out->type))
        return error_set(err, ERROR_UNREADABLE, "byte %zu: the array must hold integers, floats or bools, not %.*s",
                         (size_t)(type.at - file.at), SLICE_SHOWN(type));
    out->body = (Values){file, {file.at + start + length, file.end}, out->type.encoding};
    return true;
}

static bool read_halves(void *context, void *to, size_t size, Error *err)
{
    Values *body = context;
    for (size_t i = 0; i < size / sizeof(float); i++, body->rest.at += 2) {
        if (i % SPAN_ITEMS == 0 && !task_continue(err))
            return false;
        ((float *)to)[i] = half_to_float((uint16_t)scalar_bits(body->rest.at, 2, body->encoding));
    }
    return true;
}

static bool read_volume(NpyHeader *header, bool may_borrow, Asset *out, Error *err)
{
    size_t sides[NPY_MOST_AXES], size;
    int count = 0;
    for (int axis = 0; axis < header->axes; axis++)
        if (header->shape[axis] != 1)
            sides[count++] = header->shape[axis];
    if (!slice_is_empty(header->fields) || count < 3 || count > 4 || sides[0] == 0)
        return error_set(err, ERROR_UNREADABLE,
                         "byte 10: the array has %d axes longer than 1; a volume has 3, or 4 with time first, and "
                         "particles have a row each, which starts with x, y and z",
                         count);
    VolumeLayout layout = {.grid.type = header->type.is_half ? SCALAR_FLOAT : header->type.scalar,
                           .is_big_endian = header->type.encoding == ENCODING_BIG_ENDIAN && !header->type.is_half,
                           .later_volumes = count == 4 ? sides[0] - 1 : 0,
                           .run = header->fortran_order};
    for (int axis = 0; axis < 3; axis++) {
        int coordinate = header->fortran_order ? axis : 2 - axis;
        layout.grid.samples[axis] = volume_side(sides[count - 3 + coordinate]);
        layout.grid.axes[axis].at[coordinate] = 1;
    }
    if (!header->type.is_half)
        return volume_from_bytes(&layout, header->body, may_borrow, out, err);
    return volume_layout_bytes(&layout, &size, err) && values_expect(&header->body, size / sizeof(float), 2, 1, err) &&
           volume_from_source(&layout, read_halves, &header->body, out, err);
}

static bool npy_read(const ReaderInput *input, Asset *out, Error *err)
{
    NpyHeader header;
    if (!npy_header_read(input->file, &header, err))
        return false;
    if (npy_holds_particles(&header))
        return npy_read_particles(&header, out, err);
    return read_volume(&header, input->may_borrow, out, err);
}

static bool npy_recognises(Slice file)
{
    return slice_starts(file, MAGIC);
}

const Reader npy_reader = {.extensions = "npy", .recognises = npy_recognises, .read_asset = npy_read};
