// Rows as JSON, and pages of them. Builders follow params/json.h: NULL means that memory ran out.
#pragma once

#include "params/json.h"
#include "store/page.h"
#include "store/sql.h"

// The JSON that a cell holds; null for a null.
cJSON *row_json(const SqlRow *row, int column);

// Prints `json` as a cell's text, and frees it.
MUST_USE bool row_text_of(cJSON *json, Buffer *out, Error *err);

// A time as RFC 3339 text; null for a null.
cJSON *row_time(const SqlRow *row, int column);

// Refuses an idempotency key that cannot be stored.
enum { KEY_MOST = 255 };
MUST_USE bool row_check_key(const char *key, Error *err);

// Ends the transaction and passes `json` through. If either has failed, frees it and returns NULL.
MUST_USE cJSON *rows_end_with(Sql *sql, cJSON *json);

// Describes one item, and adds about the bytes that it takes as text to *size.
typedef cJSON *RowDescriber(Sql *sql, const char *id, size_t *size);

// {TABLE: […], "next"} for a table that has the columns `id` and `created`.
MUST_USE cJSON *rows_page(Database *database, const char *table, Page page, RowDescriber *describe, Error *err);
