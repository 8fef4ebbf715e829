// Reading points from rows of numbers with a fixed layout, as PLY and VTK files have them. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/values.h"

typedef struct PointLayout {
    size_t row_size;
    size_t field_count;
    struct PointField {
        ValueRole role;
        Scalar type;
        size_t offset;
    } fields[ROLE_NONE];
} PointLayout;

// As text, a row is just its fields, in their order. Takes one row for each of the model's points, which already have
// room for the layout's roles.
MUST_USE bool points_read(Values *values, const PointLayout *layout, Model *model, Error *err);
