// What the names that programs give to columns, properties and arrays mean. Reentrant.
#pragma once

#include "formats/read/model.h"
#include "formats/read/slice.h"

// What users call the roles that particles have; NULL for the others.
extern const char *const value_role_names[ROLE_NONE];

// Starts as {0}, and is offered each name of a header in turn.
typedef struct RoleColumns {
    size_t columns[ROLE_NONE];
    int confidence[ROLE_NONE]; // 0 where no column has the role.
    unsigned contested;        // The roles that two columns have an equal claim to.
} RoleColumns;

// Case, punctuation and a unit in brackets make no difference.
void roles_offer(RoleColumns *found, Slice name, size_t column);

// The same for an array whose components are the columns from `column` on.
void roles_offer_array(RoleColumns *found, Slice name, size_t components, size_t column);

// Whether the name may well mean something else than its role, as "r" and "t" may.
bool role_name_is_vague(Slice name);

// Whether a name with the role of time is that of a step's number, rather than of any moment.
bool role_name_counts_steps(Slice name);

// The roles that have a column, as bits.
unsigned roles_found(RoleColumns *found);

// For an array of `components` numbers a point: the role of its first if that is a colour or a size, or ROLE_NONE.
ValueRole role_of_array(Slice name, size_t components);
