// Parameter values as typed in a query or on a command line.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "params/params.h"

static cJSON *boolean_from(const char *text)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0)
            return cJSON_CreateBool(i % 2);
    }
    return *text ? cJSON_CreateString(text) : cJSON_CreateTrue();
}

// A decimal number, or a fraction such as 1/64.
static cJSON *number_from(const char *text)
{
    char *end;
    double number = strtod(text, &end);
    if (end > text && *end == '/')
        number /= strtod(end + 1, &end);
    bool whole_text = end > text && !end[strspn(end, " ")];
    return whole_text && isfinite(number) ? cJSON_CreateNumber(number) : cJSON_CreateString(text);
}

// One item stands for itself.
static cJSON *list_from(const char *text, cJSON *(*item_from)(const char *))
{
    if (!strchr(text, ','))
        return item_from(text);
    char *copy = strdup(text), *rest = copy;
    cJSON *list = copy ? cJSON_CreateArray() : NULL;
    for (char *item; (item = strsep(&rest, ","));)
        list = json_append(list, item_from(item + strspn(item, " ")));
    free(copy);
    return list;
}

static bool is_type(const char *type, const char *name)
{
    return strcmp(type, name) == 0;
}

static cJSON *plain_from(const char *type, const char *text)
{
    if (is_type(type, "bool"))
        return boolean_from(text);
    if (is_type(type, "int") || is_type(type, "float"))
        return number_from(text);
    if (is_type(type, "vector") || (is_type(type, "color") && strchr(text, ',')))
        return list_from(text, number_from);
    if (is_type(type, "json"))
        return list_from(text, number_from);
    return is_type(type, "assets") ? list_from(text, cJSON_CreateString) : cJSON_CreateString(text);
}

cJSON *param_from_text(const char *name, const char *type, const char *text, Error *err)
{
    type = type ? type : "text";
    bool nested = is_type(type, "json") ? strpbrk(text, "[]{}\"") || strcmp(text, "null") == 0
                                        : *text == '[' && !is_type(type, "text");
    if (!nested)
        return json_checked(plain_from(type, text), err);
    cJSON *json = json_parse((Bytes){(const uint8_t *)text, strlen(text)}, err);
    if (!json)
        error_record(err, err->kind, name, "%s is written as JSON, with its brackets, but %s", name, err->detail);
    return json;
}
