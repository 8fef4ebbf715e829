// The columns of particles' named arrays, and the positions, radii, colours and strengths made of them. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "params/json.h"

enum { COLUMN_NAME_BYTES = 96 };

// Item i is `offset + values[i * stride]`.
typedef struct Column {
    const ParticleArray *array;
    const void *values;
    Scalar type;
    size_t stride;
    double offset;
} Column;

// The array that has a column, or NULL.
const ParticleArray *columns_find(const ParticleColumns *columns, size_t number);

// A column that exists.
Column model_column(const Model *model, size_t number);
Column particles_column(const Particles *particles, size_t number);

static inline double column_get(const Column *column, size_t index)
{
    return column->offset + scalar_get(column->type, column->values, (ptrdiff_t)(index * column->stride));
}

// What turns a length in one array's unit into the other's; 1 unless both are known.
double column_unit_factor(const ParticleArray *from, const ParticleArray *to);

// Makes room in the model for its points, and for what else these roles give.
MUST_USE bool columns_make_room(Model *model, unsigned roles, Error *err);

// Fills in `count` of its points from `first` on, from a column for each of the roles. Lengths take the unit of x.
// Positions are written only if `place` is set, and an axis that has no column is then zero.
MUST_USE bool columns_gather(const Column by_role[ROLE_NONE], unsigned roles, bool place, size_t first, size_t count,
                             Model *model, Error *err);

// Both of those for a model's own columns, by their roles.
MUST_USE bool columns_apply(Model *model, Error *err);

// Adds `attributes`, `columns` and any `notes` to an asset's details, which may be NULL.
MUST_USE bool columns_describe(const ParticleColumns *columns, const Notes *doubts, cJSON **details, Error *err);
