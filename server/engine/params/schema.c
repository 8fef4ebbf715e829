// Parameter tables as JSON Schema.
#include <string.h>

#include "params/param_types.h"

static cJSON *of_type(const char *type)
{
    return json_with_text(cJSON_CreateObject(), "type", type);
}

static cJSON *number_schema(double min, double max, bool whole)
{
    return json_with_number(json_with_number(of_type(whole ? "integer" : "number"), "minimum", min), "maximum", max);
}

static cJSON *list_schema(cJSON *items, double fewest, double most)
{
    cJSON *schema = json_with(of_type("array"), "items", items);
    return json_with_number(json_with_number(schema, "minItems", fewest), "maxItems", most);
}

static cJSON *either(cJSON *first, cJSON *second)
{
    return json_with(cJSON_CreateObject(), "anyOf", json_append(json_append(cJSON_CreateArray(), first), second));
}

static cJSON *vector_schema(const Param *row)
{
    if (row->pair)
        return json_with_text(list_schema(number_schema(row->min, row->max, row->whole), 2, 2), "x-parts", row->pair);
    cJSON *three = list_schema(number_schema(row->min, row->max, row->whole), 3, 3);
    return row->uniform ? either(three, number_schema(row->min, row->max, row->whole)) : three;
}

static cJSON *assets_schema(const Param *row)
{
    cJSON *schema = row->max == 1 ? of_type("string") : list_schema(of_type("string"), row->min, row->max);
    if (row->min <= 1 && row->max > 1)
        schema = either(schema, of_type("string"));
    schema = json_with_text(schema, "x-asset", row->asset_type);
    return row->choices ? json_with(schema, "x-names", json_text_list(row->choices)) : schema;
}

static cJSON *value_schema(const Param *row)
{
    switch (row->type) {
    case PARAM_TYPE_BOOL:
        return of_type("boolean");
    case PARAM_TYPE_INT:
    case PARAM_TYPE_FLOAT:
        return number_schema(row->min, row->max, row->type == PARAM_TYPE_INT);
    case PARAM_TYPE_VECTOR:
        return vector_schema(row);
    case PARAM_TYPE_COLOR:
        return either(of_type("string"), list_schema(number_schema(0, 1, false), 3, 4));
    case PARAM_TYPE_CHOICE:
        return json_with(of_type("string"), "enum", json_text_list(row->choices));
    case PARAM_TYPE_TEXT:
        return of_type("string");
    case PARAM_TYPE_ASSETS:
        return assets_schema(row);
    case PARAM_TYPE_JSON:
        break;
    }
    if (row->make_schema)
        return row->make_schema();
    return row->schema ? cJSON_Parse(row->schema) : cJSON_CreateObject();
}

static cJSON *with_default(cJSON *schema, const Param *row)
{
    const ParamBehaviour *behaviour = &param_behaviours[row->type];
    ParamValue value;
    behaviour->read(row, NULL, &value);
    cJSON *initial = behaviour->write(row, &value);
    if (!row->required && !cJSON_IsNull(initial))
        return json_with(schema, "default", initial);
    cJSON_Delete(initial);
    return schema;
}

static cJSON *property_schema(const Param *row)
{
    cJSON *schema = with_default(json_with_text(value_schema(row), "description", row->help), row);
    schema = json_with_text(schema, "x-type", param_behaviours[row->type].name);
    if (row->assets_inside) {
        cJSON *types = cJSON_CreateObject();
        for (size_t i = 0; i < row->assets_inside->count; i++)
            types = json_with_text(types, row->assets_inside->rows[i].name, row->assets_inside->rows[i].asset_type);
        schema = json_with(schema, "x-assets-inside", types);
    }
    if (row->ground)
        schema = json_with_bool(schema, "x-ground", true);
    if (row->pictures_only)
        schema = json_with_bool(schema, "x-pictures-only", true);
    if (row->finishing)
        schema = json_with_bool(schema, "x-finishing", true);
    if (row->slider_min == row->slider_max)
        return schema;
    cJSON *slider = json_with_number(cJSON_CreateObject(), "min", row->slider_min);
    slider = json_with_bool(json_with_number(slider, "max", row->slider_max), "log", row->logarithmic);
    return json_with(schema, "x-slider", slider);
}

cJSON *params_schema(const ParamGroup *groups, size_t group_count)
{
    cJSON *properties = cJSON_CreateObject(), *required = cJSON_CreateArray();
    for (size_t group = 0; group < group_count; group++) {
        const ParamTable *table = groups[group].table;
        for (size_t i = 0; i < table->count; i++) {
            const Param *row = &table->rows[i];
            properties = json_with(properties, row->name, property_schema(row));
            if (row->required)
                required = json_append(required, cJSON_CreateString(row->name));
        }
    }
    cJSON *schema = json_with(json_with(of_type("object"), "properties", properties), "required", required);
    return json_with_bool(schema, "additionalProperties", false);
}
