// Reading the daemon's JSON. A member that is absent or of another type gives a harmless value.
#pragma once

#include <string.h>

#include "params/json.h"

// "" if there is none.
static inline const char *member_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text ? text : "";
}

static inline bool member_is(const cJSON *object, const char *key, const char *text)
{
    return !strcmp(member_text(object, key), text);
}

static inline bool member_flag(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

static inline double member_number(const cJSON *object, const char *key, double otherwise)
{
    const cJSON *number = json_get(object, key);
    return cJSON_IsNumber(number) ? number->valuedouble : otherwise;
}

static inline Vec3 value_vec3(const cJSON *vector, Vec3 otherwise)
{
    if (!cJSON_IsArray(vector) || cJSON_GetArraySize(vector) != 3)
        return otherwise;
    const cJSON *x = vector->child;
    return vec3(x->valuedouble, x->next->valuedouble, x->next->next->valuedouble);
}

static inline Vec3 member_vec3(const cJSON *object, const char *key, Vec3 otherwise)
{
    return value_vec3(json_get(object, key), otherwise);
}
