#include "formats/read/npy_particles.h"

#include <stdio.h>

#include "base/limits.h"
#include "formats/half.h"
#include "formats/read/column_roles.h"
#include "formats/read/model_asset.h"
#include "formats/read/particle_frames.h"
#include "formats/read/points.h"

enum { MOST_COLUMNS = 16, MOST_FIELDS = 4096 };

typedef struct NpyField {
    Slice name; // Empty in a plain array.
    NpyType type;
    size_t components, offset;
} NpyField;

// Strides and offsets are in bytes.
typedef struct NpyTable {
    const NpyHeader *header;
    size_t frames, rows, frame_stride, row_stride;
    NpyField *fields;
    size_t field_count;
} NpyTable;

static bool is_structured(const NpyHeader *header)
{
    return !slice_is_empty(header->fields);
}

static bool has_floats(const NpyHeader *header)
{
    return header->type.is_half || !scalar_is_integer(header->type.scalar);
}

static bool is_transposed(const NpyHeader *header)
{
    return header->axes == 2 && header->shape[0] == 3 && header->shape[1] > MOST_COLUMNS && has_floats(header);
}

bool npy_holds_particles(const NpyHeader *header)
{
    const size_t *shape = header->shape;
    if (is_structured(header) || is_transposed(header))
        return true;
    if (header->axes == 2) // A square is more likely a small heightmap.
        return shape[1] >= 3 && shape[1] <= MOST_COLUMNS && !(shape[1] >= 8 && shape[0] == shape[1]);
    return header->axes == 3 && shape[2] == 3 && has_floats(header);
}

static bool refuse_field(const NpyTable *table, Slice field, Error *err)
{
    return error_set(err, ERROR_UNREADABLE,
                     "byte %zu: the field %.*s must hold numbers, an array of them, or text of a fixed length",
                     (size_t)(field.at - table->header->body.file.at), SLICE_SHOWN(field));
}

// The size of a type such as S8, <U4, |V2, <c16 or <M8[s], which holds no real number.
static bool other_type_size(Slice type, size_t *out)
{
    type.at += !slice_is_empty(type) && is_among(*type.at, "<>|=");
    if (slice_is_empty(type) || *type.at == 'O')
        return false;
    size_t unit = *type.at++ == 'U' ? 4 : 1;
    if (!slice_count(slice_until(&type, '['), out) || *out > MIB)
        return false;
    *out *= unit;
    return true;
}

// A field is (name, type) or (name, type, shape), and its name may be (title, name).
static bool add_field(NpyTable *table, Slice text, size_t *row_size, Error *err)
{
    Slice rest = text;
    if (!slice_take(&rest, '('))
        return refuse_field(table, text, err);
    Slice name = npy_take_literal(&rest), type = npy_unquoted(npy_take_literal(&rest)), shape = npy_take_literal(&rest);
    if (slice_take(&name, '(')) {
        npy_take_literal(&name);
        name = npy_take_literal(&name);
    }
    NpyField field = {.name = npy_unquoted(name), .components = 1, .offset = *row_size};
    slice_take(&shape, '(');
    for (Slice side; !slice_is_empty(side = npy_take_literal(&shape));) {
        size_t length;
        if (!slice_count(side, &length) || length > MODEL_MOST_COMPONENTS / MAX(field.components, 1))
            return refuse_field(table, text, err);
        field.components *= length;
    }
    size_t size;
    bool is_numeric = npy_type_named(type, &field.type);
    if (is_numeric)
        size = scalar_size(field.type.scalar);
    else if (!other_type_size(type, &size))
        return refuse_field(table, text, err);
    *row_size += size * field.components;
    if (!is_numeric || !field.components)
        return true;
    if (table->field_count == MOST_FIELDS)
        return error_set(err, ERROR_TOO_LARGE, "the array passes the limit of %d fields", MOST_FIELDS);
    if (!mem_reserve(&table->fields, table->field_count + 1, err))
        return false;
    table->fields[table->field_count++] = field;
    return true;
}

// Checks the shape against the data, and gives the bytes from one item to the next along each axis.
static bool find_strides(const NpyHeader *header, size_t item_size, size_t strides[NPY_MOST_AXES], Error *err)
{
    size_t size = item_size;
    for (int i = 0; i < header->axes; i++) {
        int axis = header->fortran_order ? i : header->axes - 1 - i;
        strides[axis] = size;
        if (__builtin_mul_overflow(size, header->shape[axis], &size))
            return slice_fail_early(header->body.file, err);
    }
    return values_expect(&header->body, size, 1, 0, err);
}

static bool plan_structured(NpyTable *table, Error *err)
{
    const NpyHeader *header = table->header;
    size_t row_size = 0, strides[NPY_MOST_AXES];
    for (Slice rest = {header->fields.at + 1, header->fields.end}, text;
         !slice_is_empty(text = npy_take_literal(&rest));)
        if (!add_field(table, text, &row_size, err))
            return false;
    if (!table->field_count || header->axes < 1 || header->axes > 2)
        return error_set(err, ERROR_UNREADABLE,
                         "byte 10: a structured array needs numeric fields, and an axis of "
                         "particles, which may follow one of frames");
    if (!find_strides(header, row_size, strides, err))
        return false;
    table->frames = header->axes == 2 ? header->shape[0] : 1;
    table->frame_stride = strides[0];
    table->rows = header->shape[header->axes - 1];
    table->row_stride = strides[header->axes - 1];
    return true;
}

static bool plan_plain(NpyTable *table, Error *err)
{
    const NpyHeader *header = table->header;
    int column_axis = is_transposed(header) ? 0 : header->axes - 1, row_axis = column_axis ? column_axis - 1 : 1;
    size_t strides[NPY_MOST_AXES];
    if (!find_strides(header, scalar_size(header->type.scalar), strides, err) ||
        !mem_reserve(&table->fields, header->shape[column_axis], err))
        return false;
    table->frames = header->axes == 3 ? header->shape[0] : 1;
    table->frame_stride = strides[0];
    table->rows = header->shape[row_axis];
    table->row_stride = strides[row_axis];
    for (size_t i = 0; i < header->shape[column_axis]; i++)
        table->fields[table->field_count++] = (NpyField){header->fields, header->type, 1, i * strides[column_axis]};
    return true;
}

typedef struct NpyFrame {
    const NpyTable *table;
    const char *data;
    Model model;
} NpyFrame;

static void copy_halves(const ParticleArray *array, Span span, const char *from, size_t row_stride,
                        ValueEncoding encoding)
{
    float *to = (float *)array->values + span.first * array->components;
    for (size_t row = 0; row < span.end - span.first; row++)
        for (size_t i = 0; i < array->components; i++)
            *to++ = half_to_float((uint16_t)scalar_bits(from + row * row_stride + 2 * i, 2, encoding));
}

static bool copy_span(void *context, Span span)
{
    const NpyFrame *frame = context;
    const NpyTable *table = frame->table;
    for (size_t i = 0; i < table->field_count; i++) {
        const NpyField *field = &table->fields[i];
        const char *from = frame->data + span.first * table->row_stride + field->offset;
        (field->type.is_half ? copy_halves : points_copy_tuples)(&frame->model.columns.arrays[i], span, from,
                                                                 table->row_stride, field->type.encoding);
    }
    return true;
}

static bool add_arrays(const NpyTable *table, Model *model, Error *err)
{
    for (size_t i = 0; i < table->field_count; i++) {
        const NpyField *field = &table->fields[i];
        char number[24];
        Slice name = field->name;
        if (slice_is_empty(name))
            name = (Slice){number, number + snprintf(number, sizeof number, "%zu", i)};
        Scalar type = field->type.is_half ? SCALAR_FLOAT : field->type.scalar;
        ParticleArray *array = model_add_array(model, name, type, field->components, err);
        if (!array)
            return false;
        array->color_scale = scalar_color_scale(type);
        array->role = !is_structured(table->header) && i < 3 ? ROLE_X + i : ROLE_NONE;
    }
    if (is_structured(table->header))
        columns_name_position(&model->columns);
    else
        model->naming = COLUMNS_BARE;
    return true;
}

static bool read_frame(void *context, size_t index, Asset *out, Error *err)
{
    const NpyTable *table = context;
    size_t start = table->rows ? index * table->frame_stride : 0;
    NpyFrame frame = {table, table->header->body.rest.at + start, {.point_count = table->rows}};
    bool ok = add_arrays(table, &frame.model, err) && spans_for(table->rows, SPAN_ITEMS / 4, copy_span, &frame, err) &&
              (table->frames > 1 ? model_to_asset : model_to_frames)(&frame.model, out, err);
    model_free(&frame.model);
    return ok;
}

bool npy_read_particles(const NpyHeader *header, Asset *out, Error *err)
{
    NpyHeader binary = *header;
    binary.body.encoding = ENCODING_LITTLE_ENDIAN; // Each field has its own byte order.
    NpyTable table = {.header = &binary};
    bool ok = (is_structured(header) ? plan_structured : plan_plain)(&table, err) && model_admit(table.rows, 0, err);
    if (ok && (table.frames == 0 || table.frames > LIMIT_FRAMES))
        ok = error_set(err, ERROR_TOO_LARGE, "the array has %zu frames, and the limits are 1 and %d", table.frames,
                       LIMIT_FRAMES);
    ok = ok && particle_frames_make(table.frames, slice_size(header->body.rest), read_frame, &table, out, err);
    mem_free(table.fields);
    return ok;
}
