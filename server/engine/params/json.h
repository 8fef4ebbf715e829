// cJSON, with its traps closed. All reentrant.
#pragma once

#include <cjson/cJSON.h>

#include "base/buffer.h"
#include "base/notes.h"
#include "base/vec.h"

// Parses one UTF-8 JSON value. Refuses trailing text, duplicate keys, \u0000, numbers that are not finite, and
// text or nesting past the limits; the error gives the place. Free the result with cJSON_Delete().
MUST_USE cJSON *json_parse(Bytes text, Error *err);

// Admits the parsing of `text` by the memory budget, waiting up to `seconds`. Pass *reserved to budget_release() once
// the tree is freed; it is left alone where nothing was reserved.
MUST_USE bool json_reserve(Bytes text, double seconds, size_t *reserved, Error *err);

// Appends compact JSON, with a NUL after it that `size` does not count. Every double reads back unchanged.
// A NULL `json` is reported as running out of memory, so the result of a builder can be passed straight in.
MUST_USE bool json_print(const cJSON *json, Buffer *out, Error *err);

// Stands for `json`, which must outlive it, without copying its items. NULL gives an empty object.
cJSON *json_borrow(const cJSON *json);

// The member named exactly `key`, or NULL if it is absent or null, or `object` is no object.
cJSON *json_get(const cJSON *object, const char *key);

// For JSON that our own programs wrote. What is absent or of another type gives "", false or `otherwise`.
const char *json_get_text(const cJSON *object, const char *key);
bool json_has_text(const cJSON *object, const char *key, const char *text);
bool json_get_bool(const cJSON *object, const char *key);
double json_get_number(const cJSON *object, const char *key, double otherwise);
Vec3 json_get_vec3(const cJSON *object, const char *key, Vec3 otherwise);
Vec3 json_to_vec3(const cJSON *vector, Vec3 otherwise);

// Visits each string inside `json`, at any depth. Stops at the first failure. Accepts NULL.
typedef bool TextVisitor(void *context, cJSON *text, Error *err);
MUST_USE bool json_each_text(const cJSON *json, TextVisitor *visit, void *context, Error *err);

// Builders. Each takes over `item` and returns the container. If either is NULL, or memory runs out, both are freed
// and the result is NULL: write `object = json_with(object, …)` throughout and check once at the end.
MUST_USE cJSON *json_with(cJSON *object, const char *key, cJSON *item);
MUST_USE cJSON *json_with_number(cJSON *object, const char *key, double number);
MUST_USE cJSON *json_with_text(cJSON *object, const char *key, const char *text); // NULL text gives null.
MUST_USE cJSON *json_with_bool(cJSON *object, const char *key, bool value);
MUST_USE cJSON *json_append(cJSON *array, cJSON *item);

cJSON *json_notes(const Notes *notes);           // A list of strings.
cJSON *json_text_list(const char *const *texts); // The same, up to a NULL.
cJSON *json_vec3(Vec3 vector);
cJSON *json_box(Box box); // [[x, y, z], [x, y, z]], or null for an empty box.

// A copy of `base` with the members of `changes` put in; a null member removes its namesake.
MUST_USE cJSON *json_merge(const cJSON *base, const cJSON *changes, Error *err);

// Passes a builder's result through, and reports running out of memory if it is NULL.
MUST_USE cJSON *json_checked(cJSON *json, Error *err);
