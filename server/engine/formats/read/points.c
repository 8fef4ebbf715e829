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
