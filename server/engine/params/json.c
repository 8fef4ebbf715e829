#include "params/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"

// Room for a field graph at its own limit, where each level is an object and a list.
enum { DEEPEST = 4 * LIMIT_FIELD_DEPTH };

static bool fail_at(Bytes text, size_t offset, ErrorKind kind, const char *what, Error *err)
{
    size_t line = 1, column = 1;
    for (size_t at = 0; at < offset && at < text.size; at++) {
        column = text.data[at] == '\n' ? 1 : column + 1;
        line += text.data[at] == '\n';
    }
    return error_set(err, kind, "the JSON %s at line %zu, column %zu", what, line, column);
}

// What cJSON would take silently or refuse without a reason.
static bool check_text(Bytes text, Error *err)
{
    if (text.size > LIMIT_JSON_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "the JSON passes the limit of %zu MiB", LIMIT_JSON_BYTES / MIB);
    if (text.size == 0)
        return error_set(err, ERROR_INVALID, "the JSON is empty; send {} to take every default");
    if (!text_is_utf8((const char *)text.data, text.size))
        return error_set(err, ERROR_INVALID, "the JSON is not UTF-8");
    int depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (byte == 0 || (quoted && byte == '\\' && text.size - at >= 6 && memcmp(&text.data[at], "\\u0000", 6) == 0))
            return fail_at(text, at, ERROR_INVALID, "holds a NUL character", err);
        if (quoted && byte == '\\')
            at++;
        else if (byte == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        if (depth > DEEPEST)
            return error_set(err, ERROR_TOO_LARGE, "the JSON passes the nesting limit of %d levels", DEEPEST);
    }
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_keys(const cJSON *object, Error *err)
{
    const char **keys = mem_alloc((size_t)cJSON_GetArraySize(object), sizeof *keys, err);
    if (!keys)
        return false;
    size_t count = 0;
    for (const cJSON *member = object->child; member; member = member->next)
        keys[count++] = member->string;
    qsort(keys, count, sizeof *keys, compare_keys);
    bool unique = true;
    for (size_t i = 1; i < count && unique; i++) {
        if (strcmp(keys[i - 1], keys[i]) == 0)
            unique = error_param(err, keys[i], "\"%.100s\" appears twice in one JSON object", keys[i]);
    }
    mem_free(keys);
    return unique;
}

// `key` is that of the nearest member around the value.
static bool check_values(const cJSON *json, const char *key, Error *err)
{
    if (cJSON_IsNumber(json) && !isfinite(json->valuedouble))
        return error_param(err, key, "the JSON holds a number too large for a double");
    if (cJSON_IsObject(json) && !check_keys(json, err))
        return false;
    for (const cJSON *child = json->child; child; child = child->next) {
        if (!check_values(child, child->string ? child->string : key, err))
            return false;
    }
    return true;
}

static bool check_end(Bytes text, size_t end, Error *err)
{
    while (end < text.size && strchr(" \t\r\n", text.data[end]))
        end++;
    return end == text.size || fail_at(text, end, ERROR_INVALID, "is followed by more text", err);
}

cJSON *json_parse(Bytes text, Error *err)
{
    if (!check_text(text, err))
        return NULL;
    const char *start = (const char *)text.data, *end = start;
    cJSON *json = cJSON_ParseWithLengthOpts(start, text.size, &end, false);
    if (!json)
        fail_at(text, (size_t)(end - start), ERROR_INVALID, "is malformed", err);
    else if (check_end(text, (size_t)(end - start), err) && check_values(json, "", err))
        return json;
    cJSON_Delete(json);
    return NULL;
}

cJSON *json_borrow(const cJSON *json)
{
    if (!json || cJSON_IsObject(json))
        return cJSON_CreateObjectReference(json ? json->child : NULL);
    return cJSON_IsArray(json) ? cJSON_CreateArrayReference(json->child) : cJSON_Duplicate(json, false);
}

cJSON *json_get(const cJSON *object, const char *key)
{
    cJSON *member = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    return cJSON_IsNull(member) ? NULL : member;
}

const char *json_get_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : "";
}

bool json_has_text(const cJSON *object, const char *key, const char *text)
{
    return !strcmp(json_get_text(object, key), text);
}

bool json_get_bool(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

double json_get_number(const cJSON *object, const char *key, double otherwise)
{
    const cJSON *number = json_get(object, key);
    return cJSON_IsNumber(number) ? number->valuedouble : otherwise;
}

Vec3 json_to_vec3(const cJSON *vector, Vec3 otherwise)
{
    if (!cJSON_IsArray(vector) || cJSON_GetArraySize(vector) != 3)
        return otherwise;
    const cJSON *x = vector->child;
    return vec3(x->valuedouble, x->next->valuedouble, x->next->next->valuedouble);
}

Vec3 json_get_vec3(const cJSON *object, const char *key, Vec3 otherwise)
{
    return json_to_vec3(json_get(object, key), otherwise);
}

static cJSON *keep_or_free(bool added, cJSON *container, cJSON *item)
{
    if (added)
        return container;
    cJSON_Delete(container);
    cJSON_Delete(item);
    return NULL;
}

cJSON *json_with(cJSON *object, const char *key, cJSON *item)
{
    return keep_or_free(cJSON_AddItemToObject(object, key, item), object, item);
}

cJSON *json_with_number(cJSON *object, const char *key, double number)
{
    return json_with(object, key, cJSON_CreateNumber(number));
}

cJSON *json_with_text(cJSON *object, const char *key, const char *text)
{
    return json_with(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

cJSON *json_with_bool(cJSON *object, const char *key, bool value)
{
    return json_with(object, key, cJSON_CreateBool(value));
}

cJSON *json_append(cJSON *array, cJSON *item)
{
    return keep_or_free(cJSON_AddItemToArray(array, item), array, item);
}

cJSON *json_notes(const Notes *notes)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < notes->count; i++)
        list = json_append(list, cJSON_CreateString(notes->text[i]));
    return list;
}

cJSON *json_vec3(Vec3 vector)
{
    return cJSON_CreateDoubleArray(vector.at, 3);
}

cJSON *json_box(Box box)
{
    if (box_is_empty(box))
        return cJSON_CreateNull();
    return json_append(json_append(cJSON_CreateArray(), json_vec3(box.low)), json_vec3(box.high));
}

cJSON *json_merge(const cJSON *base, const cJSON *changes, Error *err)
{
    cJSON *merged = cJSON_CreateObject();
    const cJSON *member;
    cJSON_ArrayForEach (member, base) {
        if (!cJSON_GetObjectItemCaseSensitive(changes, member->string))
            merged = json_with(merged, member->string, cJSON_Duplicate(member, true));
    }
    cJSON_ArrayForEach (member, changes) {
        if (!cJSON_IsNull(member))
            merged = json_with(merged, member->string, cJSON_Duplicate(member, true));
    }
    return json_checked(merged, err);
}

cJSON *json_checked(cJSON *json, Error *err)
{
    if (!json)
        error_set(err, ERROR_NO_MEMORY, "out of memory while building JSON");
    return json;
}

cJSON *json_text_list(const char *const *texts)
{
    cJSON *list = cJSON_CreateArray();
    for (; *texts; texts++)
        list = json_append(list, cJSON_CreateString(*texts));
    return list;
}

bool json_each_text(const cJSON *json, TextVisitor *visit, void *context, Error *err)
{
    for (cJSON *item = json ? json->child : NULL; item; item = item->next) {
        if (!(cJSON_IsString(item) ? visit(context, item, err) : json_each_text(item, visit, context, err)))
            return false;
    }
    return true;
}
