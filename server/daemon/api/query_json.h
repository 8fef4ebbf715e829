// A query's long lists as JSON, read and written without a tree, which would take longer than the query. Reentrant.
#pragma once

#include "kinds/terrain_query.h"

// If the JSON object in `body` has this type's list as a member, moves its numbers into *rows, which starts as NULL,
// and leaves "[]" and spaces in their place. The caller frees *rows, after a failure too.
MUST_USE bool query_take_rows(Buffer *body, QueryType type, double **rows, size_t *count, Error *err);

// {"hits": […]}, with "revision" if there is one.
MUST_USE bool query_print_result(const QueryResult *result, size_t count, Buffer *out, Error *err);
