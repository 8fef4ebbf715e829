#include "kinds/terrain_edits.h"

#include <stdio.h>

#include "base/limits.h"
#include "params/params.h"

typedef struct EditParams {
    EditOp op;
    EditShape shape;
    Vec3 center;
    double radius;
    Vec3 size;
} EditParams;

static const Param edit_params[] = {
    PARAM_CHOICE(EditParams, op, .choices = (const char *const[]){"add", "dig", NULL}, .required = true,
                 .help = "Whether the brush fills or empties."),
    PARAM_CHOICE(EditParams, shape, .choices = (const char *const[]){"sphere", "box", NULL},
                 .help = "The brush's shape."),
    PARAM_VECTOR(EditParams, center, .min = -2 * LIMIT_COORDINATE, .max = 2 * LIMIT_COORDINATE, .required = true,
                 .help = "In world cells."),
    PARAM_FLOAT(EditParams, radius, .min = 0, .max = 1e5, .automatic = true, .help = "A sphere's radius, in cells."),
    PARAM_VECTOR(EditParams, size, .min = 0, .max = 1e5, .uniform = true, .automatic = true,
                 .help = "The lengths of a box's sides, in cells."),
};
static const ParamTable edit_table = PARAM_TABLE(EditParams, edit_params);

static bool read_edit(const cJSON *json, size_t index, Edit *out, Error *err)
{
    char path[32];
    snprintf(path, sizeof path, "edits[%zu]", index);
    EditParams params;
    if (!params_read(&(ParamGroup){&edit_table, &params}, 1, json, path, err))
        return false;
    bool sphere = params.shape == EDIT_SPHERE;
    if (isnan(params.radius) == sphere || isnan(params.size.x) != sphere)
        return error_param(err, path, "%s is a %s", path,
                           sphere ? "sphere, which takes a radius and no size"
                                  : "box, which takes a size and no radius");
    *out =
        (Edit){params.op, params.shape, params.center, sphere ? vec3_all(params.radius) : vec3_scale(params.size, 0.5)};
    return true;
}

bool terrain_edits_read(const cJSON *list, Edits *edits, Error *err)
{
    if (list && !cJSON_IsArray(list))
        return error_param(err, "edits",
                           "edits must be a list such as [{\"op\": \"dig\", \"center\": [0, 0, 0], \"radius\": 8}]");
    int count = cJSON_GetArraySize(list);
    if (count > LIMIT_EDITS) {
        error_record(err, ERROR_TOO_LARGE, "edits", "%d edits pass the limit of %d", count, LIMIT_EDITS);
        return false;
    }
    edits->list = mem_alloc((size_t)count, sizeof(Edit), err);
    if (!edits->list)
        return false;
    const cJSON *json;
    cJSON_ArrayForEach (json, list) {
        if (!read_edit(json, edits->count, &edits->list[edits->count], err))
            return false;
        edits->count++;
    }
    return true;
}

cJSON *terrain_edits_schema(void)
{
    cJSON *list = json_with_number(json_with_text(cJSON_CreateObject(), "type", "array"), "maxItems", LIMIT_EDITS);
    return json_with(list, "items", params_schema(&(ParamGroup){&edit_table, NULL}, 1));
}
