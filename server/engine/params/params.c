#include "params/params.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "params/param_types.h"

typedef struct ParamPath {
    char text[sizeof((Error *)0)->param];
} ParamPath;

static ParamPath path_of(const char *path, const char *name)
{
    ParamPath joined;
    snprintf(joined.text, sizeof joined.text, "%s%s%s", path, *path ? "." : "", name);
    return joined;
}

static const Param *find_row(const ParamGroup *groups, size_t group_count, const char *name)
{
    for (size_t group = 0; group < group_count; group++) {
        const ParamTable *table = groups[group].table;
        for (size_t i = 0; i < table->count; i++) {
            if (strcmp(table->rows[i].name, name) == 0)
                return &table->rows[i];
        }
    }
    return NULL;
}

// A word that is like none of a few names is better served by the list of them.
static bool refuse_unknown(const ParamGroup *groups, size_t group_count, const char *name, const char *path, Error *err)
{
    Suggestion suggestion = {.word = name};
    char names[128] = "";
    for (size_t group = 0; group < group_count; group++) {
        for (size_t i = 0; i < groups[group].table->count; i++) {
            const char *known = groups[group].table->rows[i].name;
            suggestion_offer(&suggestion, known);
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "", known);
        }
    }
    ParamPath full = path_of(path, name);
    if (!suggestion.nearest)
        return error_param(err, full.text, "unknown parameter \"%.200s\"", full.text);
    if (2 * (size_t)suggestion.distance > strlen(name) && strlen(names) + 1 < sizeof names)
        return error_param(err, full.text, "unknown parameter \"%.200s\"; the names here are %s", full.text, names);
    return error_param(err, full.text, "unknown parameter \"%.200s\"; did you mean \"%s\"?", full.text,
                       suggestion.nearest);
}

static bool refuse_value(const Param *row, const cJSON *json, const char *path, Error *err)
{
    char expected[256], given[96];
    param_behaviours[row->type].expect(row, expected, sizeof expected);
    ParamPath full = path_of(path, row->name);
    if (!json)
        return error_param(err, full.text, "%.200s is missing; it must be %s", full.text, expected);
    // The cast is safe: printing changes nothing.
    if (!cJSON_PrintPreallocated((cJSON *)json, given, sizeof given, false))
        return error_param(err, full.text, "%.200s must be %s", full.text, expected);
    return error_param(err, full.text, "%.200s must be %s, not %s", full.text, expected, given);
}

bool params_read_some(ParamGroup group, const cJSON *object, const char *path, Error *err)
{
    for (size_t i = 0; i < group.table->count; i++) {
        const Param *row = &group.table->rows[i];
        const cJSON *json = json_get(object, row->name);
        void *value = (char *)group.values + row->offset;
        if ((!json && row->required) || !param_behaviours[row->type].read(row, json, value))
            return refuse_value(row, json, path, err);
    }
    return true;
}

bool params_read(const ParamGroup *groups, size_t group_count, const cJSON *object, const char *path, Error *err)
{
    if (object && !cJSON_IsObject(object))
        return error_param(err, path, "%.200s must be a JSON object", *path ? path : "the parameters");
    const cJSON *member;
    cJSON_ArrayForEach (member, object) {
        if (!find_row(groups, group_count, member->string))
            return refuse_unknown(groups, group_count, member->string, path, err);
    }
    for (size_t group = 0; group < group_count; group++) {
        if (!params_read_some(groups[group], object, path, err))
            return false;
    }
    return true;
}

cJSON *params_json(const ParamGroup *groups, size_t group_count)
{
    cJSON *object = cJSON_CreateObject();
    for (size_t group = 0; group < group_count; group++) {
        const ParamTable *table = groups[group].table;
        for (size_t i = 0; i < table->count; i++) {
            const Param *row = &table->rows[i];
            const void *value = (const char *)groups[group].values + row->offset;
            object = json_with(object, row->name, param_behaviours[row->type].write(row, value));
        }
    }
    return object;
}

const char *param_type_name(const ParamGroup *groups, size_t group_count, const char *name)
{
    const Param *row = find_row(groups, group_count, name);
    return row ? param_behaviours[row->type].name : NULL;
}

bool param_is_default(const ParamGroup *groups, size_t group_count, const char *name)
{
    const Param *row = NULL;
    const ParamGroup *group = groups;
    for (; group < groups + group_count && !(row = find_row(group, 1, name));)
        group++;
    assert(row);
    const ParamBehaviour *behaviour = &param_behaviours[row->type];
    ParamValue initial;
    behaviour->read(row, NULL, &initial);
    cJSON *left_out = behaviour->write(row, &initial),
          *held = behaviour->write(row, (char *)group->values + row->offset);
    bool same = !left_out || !held || cJSON_Compare(left_out, held, true);
    cJSON_Delete(left_out);
    cJSON_Delete(held);
    return same;
}

bool params_add_text(const ParamGroup *groups, size_t group_count, const char *name, const char *text, cJSON *object,
                     Error *err)
{
    cJSON *value = param_from_text(name, param_type_name(groups, group_count, name), text, err);
    if (!value)
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    if (cJSON_AddItemToObject(object, name, value))
        return true;
    cJSON_Delete(value);
    return json_checked(NULL, err) != NULL;
}

const Param *param_asset_inside(const Param *row, const char *name)
{
    for (size_t i = 0; name && row->assets_inside && i < row->assets_inside->count; i++) {
        if (strcmp(row->assets_inside->rows[i].name, name) == 0)
            return &row->assets_inside->rows[i];
    }
    return NULL;
}
