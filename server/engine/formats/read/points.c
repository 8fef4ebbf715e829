#include "formats/read/points.h"

typedef struct PointRows {
    const PointLayout *layout;
    Model *model;
} PointRows;

ALWAYS_INLINE bool take_row(Values *values, const PointLayout *layout, double numbers[ROLE_NONE], Error *err)
{
    const struct PointField *field = layout->fields, *end = field + layout->field_count;
    if (values->encoding == ENCODING_TEXT) {
        while (field < end && values_next(values, field->type, &numbers[field->role], err))
            field++;
        return field == end;
    }
    for (; field < end; field++)
        numbers[field->role] = scalar_load(values->rest.at + field->offset, field->type, values->encoding);
    return true;
}

static bool read_span(void *context, Values *values, Span span)
{
    const PointRows *points = context;
    const PointLayout *layout = points->layout;
    size_t binary_size = values->encoding == ENCODING_TEXT ? 0 : layout->row_size;
    unsigned roles = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        roles |= 1u << layout->fields[i].role;
    for (size_t point = span.first; point < span.end; point++, values->rest.at += binary_size) {
        double numbers[ROLE_NONE];
        if (!take_row(values, layout, numbers, span.err))
            return false;
        const char *problem = model_set_point(points->model, point, roles, numbers);
        if (problem)
            return values_fail(values, span.err, problem);
    }
    return true;
}

bool points_read(Values *values, const PointLayout *layout, Model *model, Error *err)
{
    Rows rows = {model->point_count, layout->row_size, layout->field_count, read_span, &(PointRows){layout, model}};
    return values_read_rows(values, rows, err);
}

void points_copy_tuples(const ParticleArray *array, Span span, const char *from, size_t row_size,
                        ValueEncoding encoding)
{
    const size_t components = array->components, count = span.end - span.first;
    WITH_SCALAR(array->type, {
        Number *to = (Number *)array->values + components * span.first;
        for (size_t component = 0; component < components; component++) {
            for (size_t row = 0; row < count; row++) {
                uint64_t bits = scalar_bits(from + row * row_size + component * sizeof *to, sizeof *to, encoding);
                memcpy(&to[row * components + component], &bits, sizeof *to);
            }
        }
    });
}

static bool read_tuples(void *context, Values *values, Span span)
{
    const ParticleArray *array = context;
    if (values->encoding != ENCODING_TEXT) {
        size_t row_size = array->components * scalar_size(array->type);
        points_copy_tuples(array, span, values->rest.at, row_size, values->encoding);
        values->rest.at += (span.end - span.first) * row_size;
        return true;
    }
    for (size_t i = span.first * array->components; i < span.end * array->components; i++) {
        double number;
        if (!values_next(values, array->type, &number, span.err))
            return false;
        points_store(array, i, number);
    }
    return true;
}

bool points_read_array(Values *values, Slice name, Scalar type, size_t components, ValueRole role, Model *model,
                       Error *err)
{
    // More components than the limit are refused below, and must not overflow here.
    size_t numbers = MIN(components, MODEL_MOST_COMPONENTS), row_size = numbers * scalar_size(type);
    if (!values_expect(values, model->point_count, row_size, numbers, err))
        return false;
    ParticleArray *array = model_add_array(model, name, points_held_type(values, type), components, err);
    if (!array)
        return false;
    array->role = role;
    array->color_scale = scalar_color_scale(type);
    return values_read_rows(values, (Rows){model->point_count, row_size, numbers, read_tuples, array}, err);
}
