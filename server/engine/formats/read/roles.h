// What the names that programs give to columns, properties and arrays mean. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/slice.h"

// Starts as {0}, and is offered each name of a header in turn.
typedef struct RoleColumns {
    size_t columns[ROLE_NONE];
    int confidence[ROLE_NONE]; // 0 where no column has the role.
    unsigned contested;        // The roles that two columns have an equal claim to.
} RoleColumns;

// Case, punctuation and a unit in brackets make no difference.
void roles_offer(RoleColumns *found, Slice name, size_t column);

// The roles that have a column, as bits.
unsigned roles_found(RoleColumns *found);

// For an array of `components` numbers a point: the role of its first, or ROLE_NONE.
ValueRole role_of_array(Slice name, size_t components);
