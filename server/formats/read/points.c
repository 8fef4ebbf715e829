#include "formats/read/points.h"

#include "formats/spans.h"

typedef struct Rows {
    Values values;
    const PointLayout *layout;
    Model *model;
} Rows;

static bool read_span(void *context, Span span)
{
    const Rows *rows = context;
    const PointLayout *layout = rows->layout;
    const struct PointField *end = layout->fields + layout->field_count;
    Values values = rows->values;
    unsigned roles = 0;
    for (const struct PointField *field = layout->fields; field < end; field++)
        roles |= 1u << field->role;
    for (size_t point = span.first; point < span.end; point++) {
        double numbers[ROLE_NONE];
        values.rest.at = rows->values.rest.at + point * layout->row_size;
        for (const struct PointField *field = layout->fields; field < end; field++)
            numbers[field->role] = scalar_load(values.rest.at + field->offset, field->type, values.encoding);
        const char *problem = model_set_point(rows->model, point, roles, numbers);
        if (problem)
            return values_fail(&values, span.err, problem);
    }
    return true;
}

bool points_read_binary(Values *values, const PointLayout *layout, Model *model, Error *err)
{
    if (!values_expect(values, model->point_count, layout->row_size, 0, err) ||
        !spans_for(model->point_count, SPAN_ITEMS, read_span, &(Rows){*values, layout, model}, err))
        return false;
    values->rest.at += model->point_count * layout->row_size;
    return true;
}
