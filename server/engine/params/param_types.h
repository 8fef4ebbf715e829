// What each type of parameter does. Private to this folder.
#pragma once

#include "params/params.h"

typedef struct ParamBehaviour {
    const char *name;
    // Stores `json` in `value`, or the default if it is NULL. False if it does not fit the row.
    bool (*read)(const Param *row, const cJSON *json, void *value);
    // What would fit, to follow "must be".
    void (*expect)(const Param *row, char *text, size_t size);
    cJSON *(*write)(const Param *row, const void *value);
} ParamBehaviour;

// By ParamType.
extern const ParamBehaviour param_behaviours[];

// Room for a value of any type.
typedef union ParamValue {
    Vec3 vector;
    AssetList assets;
} ParamValue;
