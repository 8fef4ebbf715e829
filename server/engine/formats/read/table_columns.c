#include "formats/read/table_columns.h"

#include <stdio.h>

#include "base/budget.h"
#include "formats/read/cell_number.h"
#include "formats/read/column_roles.h"
#include "formats/read/units.h"

static ValueRole required_role(const TableLayout *layout, size_t column)
{
    ValueRole role = 0;
    while (role < ROLE_NONE && !(layout->roles & 1u << role && layout->columns[role] == column))
        role++;
    return role;
}

static bool may_start_numbers(Slice cell)
{
    double number;
    return slice_is_empty(cell) || slice_is_any(cell, "NA|N/A|#N/A|null|none|-|?") ||
           cell_number(cell, MARK_NONE, &(MarkEvidence){0}, &number);
}

static void require(TableColumn *column, ValueRole role, bool is_sure)
{
    column->is_required = true;
    if (role <= ROLE_Z) {
        column->problem = MODEL_BAD_POINT;
        column->lowest = -FLT_MAX;
    } else if (1u << role & ROLES_SIZE && is_sure) {
        column->problem = MODEL_BAD_RADIUS;
    }
}

// A column with no name is called by its number.
static bool add_by_names(const TableLayout *layout, Slice rows, Model *model, TableColumn *columns, Error *err)
{
    Slice names = layout->names, units = layout->units;
    bool is_named = !slice_is_empty(layout->header);
    model->naming = is_named                                                           ? COLUMNS_NAMED
                    : layout->stated_count == SIZE_MAX && layout->columns[ROLE_X] == 0 ? COLUMNS_BARE
                                                                                       : COLUMNS_LABELLED;
    for (size_t i = 0; i < layout->column_count; i++) {
        char number[24];
        Slice name = {names.at, names.at}, unit = name, first = name;
        if (!table_take_name(&names, layout->separator, &name) || slice_is_empty(name))
            name = (Slice){number, number + snprintf(number, sizeof number, "%zu", i)};
        table_cell(&units, layout->separator, &unit);
        table_cell(&rows, layout->separator, &first);
        ValueRole role = required_role(layout, i);
        if (role == ROLE_NONE && (!may_start_numbers(first) || (!is_named && i < layout->columns[ROLE_X])))
            continue;
        ParticleArray *array = model_add_array(model, name, SCALAR_DOUBLE, 1, err);
        if (!array)
            return false;
        array->column = i;
        array->role = role <= ROLE_Z ? role : ROLE_NONE;
        if (!*array->unit)
            unit_copy(unit, array);
        columns[i] = (TableColumn){.values = array->values, .stride = 1};
        if (role != ROLE_NONE)
            require(&columns[i], role, is_named && !role_name_is_vague(name));
    }
    return true;
}

static bool add_by_properties(Slice file, Slice rest, Model *model, TableColumn *columns, Error *err)
{
    Slice name;
    bool is_numeric;
    for (size_t first = 0, width; table_take_property(&rest, &name, &is_numeric, &width); first += width) {
        if (!is_numeric)
            continue;
        ParticleArray *array = model_add_array(model, name, SCALAR_DOUBLE, width, err);
        if (!array)
            return false;
        array->column = first;
        for (size_t i = 0; i < width; i++) {
            columns[first + i] = (TableColumn){.values = (double *)array->values + i, .stride = width};
            require(&columns[first + i], role_of_array(name, width), !role_name_is_vague(name));
        }
    }
    if (!slice_is_empty(rest) || !model->columns.count)
        return slice_fail(file, rest.at, err,
                          "Properties should list a name, a type (R, I, S or L) and a width for "
                          "each, as in species:S:1:pos:R:3");
    columns_name_position(&model->columns);
    for (const ParticleArray *array = model->columns.arrays; array < model->columns.arrays + model->columns.count;
         array++)
        for (size_t i = 0; array->role <= ROLE_Z && i < array->components; i++)
            require(&columns[array->column + i], ROLE_X, true);
    return true;
}

bool table_columns_make(Slice file, const TableLayout *layout, Slice rows, Model *model, TableColumn **out, Error *err)
{
    enum { MOST_COLUMNS = 65536 };
    if (layout->column_count > MOST_COLUMNS)
        return error_set(err, ERROR_TOO_LARGE, "the table passes the limit of %d columns", MOST_COLUMNS);
    if (!budget_check(layout->column_count * model->point_count * sizeof(double), err))
        return false;
    *out = mem_alloc_zeroed(layout->column_count, sizeof **out, err);
    if (!*out)
        return false;
    return slice_is_empty(layout->properties) ? add_by_names(layout, rows, model, *out, err)
                                              : add_by_properties(file, layout->properties, model, *out, err);
}

// One array stays in any case, so that a table never passes for particles that had no columns.
void table_columns_drop_empty(Model *model)
{
    ParticleColumns *columns = &model->columns;
    size_t kept = 0;
    for (size_t i = 0; i < columns->count; i++) {
        ParticleArray array = columns->arrays[i];
        size_t count = model->point_count * array.components, empty = 0;
        while (empty < count && isnan(((const double *)array.values)[empty]))
            empty++;
        if (count && empty == count && (kept || i + 1 < columns->count))
            mem_free(array.values);
        else
            columns->arrays[kept++] = array;
    }
    columns->count = kept;
}
