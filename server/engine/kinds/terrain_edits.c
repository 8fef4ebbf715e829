#include "kinds/terrain_edits.h"

#include <stdio.h>

#include "base/limits.h"
#include "geometry/materials.h"
#include "params/params.h"

#define FARTHEST (2 * LIMIT_COORDINATE)
#define LONGEST 1e5

static const char *const op_names[EDIT_OP_COUNT + 1] = {"add", "dig", "flatten", "paint"};
static const char *const shape_names[EDIT_SHAPE_COUNT + 1] = {"sphere", "box", "capsule"};

static const Param edit_params[] = {
    PARAM_CHOICE(Brush, op, .choices = op_names, .required = true,
                 .help = "Whether the brush fills its shape, empties it, levels the ground in it, or paints it."),
    PARAM_CHOICE(Brush, shape, .choices = shape_names, .help = "The brush's shape."),
    PARAM_VECTOR(Brush, center, .min = -FARTHEST, .max = FARTHEST, .automatic = true,
                 .help = "The centre of a sphere or a box, in world cells."),
    PARAM_VECTOR(Brush, from, .min = -FARTHEST, .max = FARTHEST, .automatic = true,
                 .help = "One end of a capsule's axis, in world cells."),
    PARAM_VECTOR(Brush, to, .min = -FARTHEST, .max = FARTHEST, .automatic = true, .help = "The other end."),
    PARAM_FLOAT(Brush, radius, .min = 0, .max = LONGEST, .automatic = true,
                .help = "The radius of a sphere or a capsule, in cells."),
    PARAM_VECTOR(Brush, size, .min = 0, .max = LONGEST, .uniform = true, .automatic = true,
                 .help = "The lengths of a box's sides, in cells."),
    PARAM_CHOICE(Brush, material, .choices = material_names, .automatic = true, .help = "What to paint with."),
};
static const ParamTable edit_table = PARAM_TABLE(Brush, edit_params);

static bool has_members_of_its_shape(const Brush *brush)
{
    bool is_capsule = brush->shape == EDIT_CAPSULE, is_box = brush->shape == EDIT_BOX;
    return (bool)isnan(brush->from.x) != is_capsule && (bool)isnan(brush->to.x) != is_capsule &&
           (bool)isnan(brush->center.x) == is_capsule && (bool)isnan(brush->size.x) != is_box &&
           (bool)isnan(brush->radius) == is_box;
}

static bool read_brush(const cJSON *json, size_t index, Brush *out, Error *err)
{
    static const char *const members[EDIT_SHAPE_COUNT] = {
        "a radius and a center, and no size, from or to",
        "a size and a center, and no radius, from or to",
        "from, to and a radius, and no center or size",
    };
    char path[32];
    snprintf(path, sizeof path, "edits[%zu]", index);
    if (!params_read(&(ParamGroup){&edit_table, out}, 1, json, path, err))
        return false;
    if (!has_members_of_its_shape(out))
        return error_param(err, path, "%s is a %s, which takes %s", path, shape_names[out->shape], members[out->shape]);
    if (out->shape == EDIT_CAPSULE && vec3_length(vec3_sub(out->to, out->from)) > LONGEST)
        return error_param(err, path, "%s is a capsule, whose ends may be at most %g cells apart", path, LONGEST);
    if (out->op == EDIT_PAINT && out->material < 0)
        return error_param(err, path, "%s paints, so it needs a material, such as \"%s\"", path, material_names[0]);
    if (out->op != EDIT_PAINT && out->material >= 0)
        return error_param(err, path, "%s has a material, which only the op paint takes", path);
    return true;
}

bool terrain_edits_read(const cJSON *list, Buffer *change, Error *err)
{
    if (list && !cJSON_IsArray(list))
        return error_param(err, "edits",
                           "edits must be a list such as [{\"op\": \"dig\", \"center\": [0, 0, 0], \"radius\": 8}]");
    int count = cJSON_GetArraySize(list);
    if (count > LIMIT_EDITS) {
        error_record(err, ERROR_TOO_LARGE, "edits", "%d edits pass the limit of %d", count, LIMIT_EDITS);
        return false;
    }
    size_t index = 0;
    const cJSON *json;
    cJSON_ArrayForEach (json, list) {
        Brush brush;
        if (!read_brush(json, index++, &brush, err) || !change_add_brush(change, &brush, err))
            return false;
    }
    return true;
}

cJSON *terrain_edits_json(Bytes change)
{
    cJSON *list = cJSON_CreateArray();
    size_t at = 0;
    for (Brush brush; change_next_brush(change, &at, &brush);) {
        cJSON *json = params_json(&(ParamGroup){&edit_table, &brush}, 1);
        for (size_t i = 0; i < edit_table.count; i++) {
            if (!json_get(json, edit_params[i].name))
                cJSON_DeleteItemFromObjectCaseSensitive(json, edit_params[i].name);
        }
        list = json_append(list, json);
    }
    return list;
}

cJSON *terrain_edits_schema(void)
{
    cJSON *list = json_with_number(json_with_text(cJSON_CreateObject(), "type", "array"), "maxItems", LIMIT_EDITS);
    return json_with(list, "items", params_schema(&(ParamGroup){&edit_table, NULL}, 1));
}
