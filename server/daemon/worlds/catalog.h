// Stored worlds, as their users see them. Thread-safe; every call may block. An unknown name is ERROR_NOT_FOUND.
#pragma once

#include "kinds/kind.h"
#include "store/page.h"
#include "store/store.h"

// Creates a world from terrain's parameters, which may be NULL, and returns what worlds_get() would. If the name is
// taken, it gives that world if the parameters made the same one, and else ERROR_CONFLICT.
MUST_USE cJSON *worlds_create(Store *store, const char *name, const cJSON *params, bool *is_new, Error *err);

// {"name", "id", "revision", "edits" (how many brushes it has been given), "created", "changed", "params"}.
MUST_USE cJSON *worlds_get(Store *store, const char *name, Error *err);

// {"worlds": […], "next"}.
MUST_USE cJSON *worlds_list(Store *store, Page page, Error *err);

// With its changes and tickets. ERROR_CONFLICT while an unfinished job needs it.
MUST_USE bool worlds_delete(Store *store, const char *name, Error *err);

// {"changes": […], "revision", "next"}: up to `limit` of those after a revision, which may be -1, oldest first.
MUST_USE cJSON *worlds_list_changes(Store *store, const char *name, int64_t after, int limit, Error *err);

// Keeps the assets and the world that a scene names from being deleted, for as long as a job or a world needs them.
void needs_add(Sql *sql, const char *user_id, const Scene *scene);
