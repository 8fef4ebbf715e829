// Parameter tables. One row gives a parameter's default, its validation, its JSON Schema and its documentation.
// Tables also describe other JSON objects that users send: field nodes, edits, stream messages. All reentrant.
#pragma once

#include "base/image.h"
#include "params/json.h"

typedef enum ParamType {
    PARAM_TYPE_BOOL,   // bool, or int if it is automatic
    PARAM_TYPE_INT,    // int64_t, within ±2^53
    PARAM_TYPE_FLOAT,  // double
    PARAM_TYPE_VECTOR, // Vec3
    PARAM_TYPE_COLOR,  // ColorChoice: "#rgb", "#rrggbb", "#rrggbbaa", a name, "transparent", or [r, g, b] in 0…1
    PARAM_TYPE_CHOICE, // int, or an enum: an index into `choices`
    PARAM_TYPE_TEXT,   // const char *
    PARAM_TYPE_ASSETS, // AssetList
    PARAM_TYPE_JSON,   // const cJSON *, for its owner to read further
} ParamType;

// One asset id or a list of them; 0 when the parameter is left out.
typedef struct AssetList {
    size_t count;
    const cJSON *first; // Each id is a `valuestring`; follow `next` for `count` of them.
} AssetList;

// What an automatic INT holds when it is left out. A FLOAT or VECTOR holds NaN, and a BOOL or CHOICE holds -1.
#define PARAM_UNSET INT64_MIN

typedef struct ParamTable ParamTable;

typedef struct Param {
    const char *name;
    ParamType type;
    size_t offset;
    const char *help; // Whole sentences, with the unit.

    double min, max; // Inclusive, for numbers and each part of a vector; for ASSETS, the count.
    double initial;  // The default of a BOOL, INT, FLOAT or CHOICE.
    Vec3 initial_vector;
    bool automatic; // It has no fixed default; `help` says what happens when it is left out.
    bool required;
    bool ground;        // A stored world takes its place.
    bool pictures_only; // It has no effect on meshes and grids.
    bool finishing;     // It belongs to the finishing stage.

    // The range in which a slider is useful, where that is narrower than min…max.
    double slider_min, slider_max;
    bool logarithmic;

    bool whole;                      // VECTOR: its parts are integers.
    bool uniform;                    // VECTOR: one number stands for all three.
    const char *pair;                // VECTOR: it has only two parts, whose names these are, as in "width,height".
    const char *const *choices;      // CHOICE: NULL-terminated. ASSETS: names allowed besides ids, or NULL.
    const char *asset_type;          // ASSETS: "mesh", "particles", "volume" or "image".
    const char *schema;              // JSON: the text of its JSON Schema,
    cJSON *(*make_schema)(void);     // or a function that builds it from other tables.
    const ParamTable *assets_inside; // JSON: NULL, or the members that name an asset, in any object within it.
} Param;

struct ParamTable {
    const Param *rows;
    size_t count;
    size_t size; // Of the struct that the rows describe.
};

// clang-format off
#define PARAM_ROW(Struct, member, kind, ...) {.name = #member, .type = kind, .offset = offsetof(Struct, member), __VA_ARGS__}
#define PARAM_TABLE(Struct, rows) {rows, COUNT_OF(rows), sizeof(Struct)}
// clang-format on
#define PARAM_BOOL(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_BOOL, __VA_ARGS__)
#define PARAM_INT(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_INT, __VA_ARGS__)
#define PARAM_FLOAT(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_FLOAT, __VA_ARGS__)
#define PARAM_VECTOR(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_VECTOR, __VA_ARGS__)
#define PARAM_COLOR(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_COLOR, __VA_ARGS__)
#define PARAM_CHOICE(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_CHOICE, __VA_ARGS__)
#define PARAM_TEXT(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_TEXT, __VA_ARGS__)
#define PARAM_ASSETS(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_ASSETS, __VA_ARGS__)
#define PARAM_JSON(Struct, member, ...) PARAM_ROW(Struct, member, PARAM_TYPE_JSON, __VA_ARGS__)

// A table and the struct that holds its values. Several can share one flat JSON object.
typedef struct ParamGroup {
    const ParamTable *table;
    void *values;
} ParamGroup;

// Fills in the groups from a JSON object (or NULL), with defaults for members that are absent or null. An unknown
// member is an error that suggests the nearest name. `path` locates a nested object in errors, as in "edits[3]";
// it is "" at the top. TEXT, ASSETS and JSON values point into `object`.
MUST_USE bool params_read(const ParamGroup *groups, size_t group_count, const cJSON *object, const char *path,
                          Error *err);

// The same for one group, but members that it does not know are let be.
MUST_USE bool params_read_some(ParamGroup group, const cJSON *object, const char *path, Error *err);

// The values as a JSON object, with null for what is unset. It borrows those that are JSON. NULL if memory runs out.
cJSON *params_json(const ParamGroup *groups, size_t group_count);

// The JSON Schema (2020-12) of the object that params_read() accepts; `values` is not used. Beyond the standard
// keywords a property has "x-type" (bool, int, float, vector, color, choice, text, assets or json) and, where they
// apply, "x-asset", "x-assets-inside" ({MEMBER: TYPE}), "x-names", "x-ground", "x-pictures-only", "x-finishing",
// "x-parts" (a pair's names) and "x-slider" ({"min", "max", "log"}). NULL if memory runs out.
cJSON *params_schema(const ParamGroup *groups, size_t group_count);

// A value as typed in a query or after a flag, as JSON: vectors and lists are comma-separated, and nested values
// are JSON. `type` is the property's "x-type", or NULL for an unknown name. Text that does not fit its type stays
// a string, for params_read() to refuse.
MUST_USE cJSON *param_from_text(const char *name, const char *type, const char *text, Error *err);

// Reads such text by the type of the parameter called `name`, and makes it that member of `object`.
MUST_USE bool params_add_text(const ParamGroup *groups, size_t group_count, const char *name, const char *text,
                              cJSON *object, Error *err);

// The "x-type" of the parameter called `name`, or NULL.
const char *param_type_name(const ParamGroup *groups, size_t group_count, const char *name);

// Whether the parameter called `name` holds what it would if it were left out.
bool param_is_default(const ParamGroup *groups, size_t group_count, const char *name);

// Whether `name` is exactly one of the row's choices. In a row of assets, those are the built-in ones.
bool param_has_choice(const Param *row, const char *name);

// The row among a parameter's `assets_inside` for a member with this name, or NULL. `name` may be NULL.
const Param *param_asset_inside(const Param *row, const char *name);
