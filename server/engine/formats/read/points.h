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

// Takes a tuple for each of the model's points, and keeps them as a named array. See ParticleArray for `role`.
MUST_USE bool points_read_array(Values *values, Slice name, Scalar type, size_t components, ValueRole role,
                                Model *model, Error *err);

// For an array of this type that is about to be read from `values`: the type to hold it in, text being parsed to
// floats or doubles.
static inline Scalar points_held_type(const Values *values, Scalar type)
{
    return values->encoding != ENCODING_TEXT ? type : scalar_fits_float(type) ? SCALAR_FLOAT : SCALAR_DOUBLE;
}

// Stores a number that was parsed from text in such an array.
ALWAYS_INLINE void points_store(const ParticleArray *array, size_t index, double number)
{
    if (array->type == SCALAR_FLOAT)
        ((float *)array->values)[index] = (float)number;
    else
        ((double *)array->values)[index] = number;
}

// Copies a span's tuples into an array of their own type. The first is at `from`, and each is `row_size` bytes on.
void points_copy_tuples(const ParticleArray *array, Span span, const char *from, size_t row_size,
                        ValueEncoding encoding);
