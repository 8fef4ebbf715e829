#include "params/param_types.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/digest.h"
#include "params/color.h"

static bool in_range(const Param *row, const cJSON *json, bool whole)
{
    if (!cJSON_IsNumber(json))
        return false;
    double number = json->valuedouble;
    return number >= row->min && number <= row->max && (!whole || number == floor(number));
}

static int find_choice(const Param *row, const cJSON *json)
{
    for (int i = 0; cJSON_IsString(json) && row->choices && row->choices[i]; i++) {
        if (strcasecmp(json->valuestring, row->choices[i]) == 0)
            return i;
    }
    return -1;
}

static void append_choices(const Param *row, const char *lead, char *text, size_t size)
{
    for (int i = 0; row->choices && row->choices[i]; i++) {
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s", i ? ", " : lead, row->choices[i]);
    }
}

static bool read_bool(const Param *row, const cJSON *json, void *value)
{
    if (row->automatic)
        *(int *)value = json ? cJSON_IsTrue(json) : -1;
    else
        *(bool *)value = json ? cJSON_IsTrue(json) : row->initial != 0;
    return !json || cJSON_IsBool(json);
}

static bool read_int(const Param *row, const cJSON *json, void *value)
{
    if (json && !in_range(row, json, true))
        return false;
    *(int64_t *)value = json ? (int64_t)json->valuedouble : row->automatic ? PARAM_UNSET : (int64_t)row->initial;
    return true;
}

static bool read_float(const Param *row, const cJSON *json, void *value)
{
    *(double *)value = json ? json->valuedouble : row->automatic ? NAN : row->initial;
    return !json || in_range(row, json, false);
}

static bool read_vector(const Param *row, const cJSON *json, void *value)
{
    Vec3 *vector = value;
    if (!json) {
        *vector = row->automatic ? vec3_all(NAN) : row->initial_vector;
        return true;
    }
    if (!cJSON_IsArray(json)) {
        *vector = vec3_all(json->valuedouble);
        return row->uniform && in_range(row, json, row->whole);
    }
    int count = 0;
    const cJSON *part;
    *vector = vec3_all(0);
    cJSON_ArrayForEach (part, json) {
        if (count == 3 || !in_range(row, part, row->whole))
            return false;
        vector->at[count++] = part->valuedouble;
    }
    return count == (row->pair ? 2 : 3);
}

static bool read_color(const Param *row, const cJSON *json, void *value)
{
    (void)row;
    ColorChoice *choice = value;
    *choice = (ColorChoice){.given = json != NULL};
    return !json || color_from_json(json, &choice->color);
}

static bool read_choice(const Param *row, const cJSON *json, void *value)
{
    *(int *)value = json ? find_choice(row, json) : row->automatic ? -1 : (int)row->initial;
    return !json || *(int *)value >= 0;
}

static bool read_text(const Param *row, const cJSON *json, void *value)
{
    (void)row;
    *(const char **)value = cJSON_GetStringValue(json);
    return !json || cJSON_IsString(json);
}

bool param_has_choice(const Param *row, const char *name)
{
    for (const char *const *choice = row->choices; choice && *choice; choice++) {
        if (strcmp(name, *choice) == 0)
            return true;
    }
    return false;
}

static bool is_asset_name(const Param *row, const cJSON *json)
{
    const char *name = cJSON_GetStringValue(json);
    return name && (is_digest(name) || param_has_choice(row, name));
}

static bool read_assets(const Param *row, const cJSON *json, void *value)
{
    AssetList *list = value;
    *list = cJSON_IsArray(json) ? (AssetList){(size_t)cJSON_GetArraySize(json), json->child}
                                : (AssetList){json != NULL, json};
    const cJSON *name = list->first;
    for (size_t i = 0; i < list->count; i++, name = name->next) {
        if (!is_asset_name(row, name))
            return false;
    }
    return !json || ((double)list->count >= row->min && (double)list->count <= row->max);
}

static bool read_json(const Param *row, const cJSON *json, void *value)
{
    (void)row;
    *(const cJSON **)value = json;
    return true;
}

static void expect_fixed(const Param *row, char *text, size_t size)
{
    static const char *const wanted[] = {
        [PARAM_TYPE_BOOL] = "true or false",
        [PARAM_TYPE_COLOR] =
            "a colour such as \"#ff8800\", \"white\", \"transparent\", or numbers from 0 to 1, as in [1, 0.5, 0]",
        [PARAM_TYPE_TEXT] = "a string",
        [PARAM_TYPE_JSON] = "given",
    };
    snprintf(text, size, "%s", wanted[row->type]);
}

static void expect_number(const Param *row, char *text, size_t size)
{
    snprintf(text, size, "a %snumber from %.15g to %.15g", row->type == PARAM_TYPE_INT ? "whole " : "", row->min,
             row->max);
}

static void expect_vector(const Param *row, char *text, size_t size)
{
    snprintf(text, size, "%s%s %snumbers from %.15g to %.15g", row->uniform ? "one or " : "",
             row->pair ? "two" : "three", row->whole ? "whole " : "", row->min, row->max);
}

static void expect_choice(const Param *row, char *text, size_t size)
{
    text[0] = 0;
    append_choices(row, "one of ", text, size);
}

static void expect_assets(const Param *row, char *text, size_t size)
{
    if (row->max == 1)
        snprintf(text, size, "the id of an uploaded %s file (see POST /v1/assets)", row->asset_type);
    else
        snprintf(text, size, "%.0f to %.0f ids of uploaded %s files (see POST /v1/assets)", row->min, row->max,
                 row->asset_type);
    append_choices(row, ", or ", text, size);
}

static cJSON *write_bool(const Param *row, const void *value)
{
    int truth = row->automatic ? *(const int *)value : *(const bool *)value;
    return truth < 0 ? cJSON_CreateNull() : cJSON_CreateBool(truth);
}

static cJSON *write_number(const Param *row, const void *value)
{
    bool whole = row->type == PARAM_TYPE_INT;
    double number = whole ? (double)*(const int64_t *)value : *(const double *)value;
    return isnan(number) || (whole && number == (double)PARAM_UNSET) ? cJSON_CreateNull() : cJSON_CreateNumber(number);
}

static cJSON *write_vector(const Param *row, const void *value)
{
    const Vec3 *vector = value;
    if (isnan(vector->x))
        return cJSON_CreateNull();
    return row->pair ? cJSON_CreateDoubleArray(vector->at, 2) : json_vec3(*vector);
}

static cJSON *write_color(const Param *row, const void *value)
{
    (void)row;
    const ColorChoice *choice = value;
    return choice->given ? color_json(choice->color) : cJSON_CreateNull();
}

static cJSON *write_text(const Param *row, const void *value)
{
    const char *text = NULL;
    if (row->type == PARAM_TYPE_TEXT)
        text = *(const char *const *)value;
    else if (*(const int *)value >= 0)
        text = row->choices[*(const int *)value];
    return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

static cJSON *write_assets(const Param *row, const void *value)
{
    const AssetList *list = value;
    if (list->count == 0)
        return cJSON_CreateNull();
    if (list->count == 1 && row->min <= 1)
        return cJSON_CreateString(list->first->valuestring);
    cJSON *names = cJSON_CreateArray();
    const cJSON *name = list->first;
    for (size_t i = 0; i < list->count; i++, name = name->next)
        names = json_append(names, cJSON_CreateString(name->valuestring));
    return names;
}

static cJSON *write_json(const Param *row, const void *value)
{
    (void)row;
    const cJSON *json = *(const cJSON *const *)value;
    return json ? json_borrow(json) : cJSON_CreateNull();
}

const ParamBehaviour param_behaviours[] = {
    [PARAM_TYPE_BOOL] = {"bool", read_bool, expect_fixed, write_bool},
    [PARAM_TYPE_INT] = {"int", read_int, expect_number, write_number},
    [PARAM_TYPE_FLOAT] = {"float", read_float, expect_number, write_number},
    [PARAM_TYPE_VECTOR] = {"vector", read_vector, expect_vector, write_vector},
    [PARAM_TYPE_COLOR] = {"color", read_color, expect_fixed, write_color},
    [PARAM_TYPE_CHOICE] = {"choice", read_choice, expect_choice, write_text},
    [PARAM_TYPE_TEXT] = {"text", read_text, expect_fixed, write_text},
    [PARAM_TYPE_ASSETS] = {"assets", read_assets, expect_assets, write_assets},
    [PARAM_TYPE_JSON] = {"json", read_json, expect_fixed, write_json},
};
