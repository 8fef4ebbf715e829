// The arrays that a table's columns are parsed into. Reentrant.
#pragma once

#include "formats/read/table_layout.h"

typedef struct TableColumn {
    double *values; // NULL for text.
    size_t stride;
    bool is_required;    // Every cell must be a number. In other columns, one that is not becomes NaN.
    const char *problem; // If set, what is wrong with a number under `lowest` or too large for a float.
    double lowest;
} TableColumn;

// Gives the model, whose `point_count` is set, an array for each numeric column, and marks those of the position.
// `rows` starts at the first row. The caller frees *out, which has an item for each column, after a failure too.
MUST_USE bool table_columns_make(Slice file, const TableLayout *layout, Slice rows, Model *model, TableColumn **out,
                                 Error *err);

// Once they are parsed: drops the arrays that have no number at all.
void table_columns_drop_empty(Model *model);
