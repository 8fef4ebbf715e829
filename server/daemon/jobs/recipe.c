#include "jobs/recipe.h"

#include "base/budget.h"
#include "jobs/jobs.h"

typedef struct Request {
    const char *kind;
    const cJSON *params, *formats;
} Request;

static const Param request_rows[] = {
    PARAM_TEXT(Request, kind, .required = true, .help = "The kind of surface."),
    PARAM_JSON(Request, params, .help = "The kind's parameters."),
    PARAM_JSON(Request, formats, .help = "The formats to write each frame in."),
};
static const ParamTable request_table = PARAM_TABLE(Request, request_rows);

static bool add_format(Recipe *recipe, const char *name, Error *err)
{
    if (!name)
        return error_param(err, "formats", "formats must be a list of one or more names, such as [\"glb\", \"png\"]");
    const Format *format = format_find(name, err);
    if (!format)
        return error_param(err, "formats", "%s", err->detail);
    for (size_t i = 0; i < recipe->format_count; i++)
        if (recipe->formats[i] == format)
            return true;
    recipe->formats[recipe->format_count++] = format;
    return scene_supports(recipe->scene, format, err);
}

static bool add_formats(Recipe *recipe, const cJSON *names, Error *err)
{
    if (!cJSON_IsArray(names) || !names->child)
        return add_format(recipe, names ? cJSON_GetStringValue(names) : JOB_USUAL_FORMAT, err);
    for (const cJSON *name = names->child; name; name = name->next)
        if (!add_format(recipe, cJSON_GetStringValue(name), err))
            return false;
    return true;
}

// Improves on the error if it is about one of the kind's parameters. Returns false.
static bool point_to_params(const cJSON *request, Error *err)
{
    Error ignored;
    const char *name = cJSON_GetStringValue(json_get(request, "kind"));
    const Kind *kind = name ? kind_find(name, &ignored) : NULL;
    if (kind && param_type_name((ParamGroup[]){{&kind->params, NULL}, {&common_params, NULL}}, 2, err->param))
        error_param(err, err->param, "%s goes inside \"params\", as in {\"kind\": \"%s\", \"params\": {\"%s\": …}}",
                    err->param, kind->name, err->param);
    return false;
}

bool recipe_read(Store *store, const cJSON *request, Recipe *out, Error *err)
{
    Request asked;
    if (!params_read(&(ParamGroup){&request_table, &asked}, 1, request, "", err))
        return point_to_params(request, err);
    const Kind *kind = kind_find(asked.kind, err);
    if (!kind)
        return error_param(err, "kind", "%s", err->detail);
    if (asked.params && !cJSON_IsObject(asked.params))
        return error_param(err, "params", "params must be an object, such as {\"width\": 640}");
    if (!(out->scene = scene_open(kind, json_borrow(asked.params), assets_source(store), err)) ||
        !add_formats(out, asked.formats, err))
        return false;
    bool whole = out->scene->duration > 0;
    for (size_t i = 0; i < out->format_count; i++)
        whole = whole || out->formats[i]->holds_frames;
    return recipe_measure(out, whole, err);
}

bool recipe_measure(Recipe *recipe, bool whole, Error *err)
{
    if (!scene_count_frames(recipe->scene, whole, err))
        return false;
    MemoryEstimate memory =
        scene_estimate_memory(recipe->scene, scene_request(recipe->scene, 0), recipe->formats, recipe->format_count);
    recipe->frame_bytes = memory.setup + memory.frame;
    return budget_check(recipe->frame_bytes, err);
}

bool recipe_admit(Recipe *recipe, double seconds, Error *err)
{
    // A second frame is a luxury, taken only while it leaves half the budget to others.
    size_t bytes = recipe->frame_bytes;
    recipe->overlaps = recipe->scene->moves && recipe->scene->common.frames > 1 && bytes <= budget_total() / 4 &&
                       budget_reserved() + 2 * bytes <= budget_total() / 2;
    bytes *= recipe->overlaps ? 2 : 1;
    if (!budget_reserve(bytes, seconds, err))
        return false;
    recipe->reserved += bytes;
    return true;
}

bool recipe_animates(const Recipe *recipe, const Format *format)
{
    return format->write_animation && recipe->scene->animation && recipe->scene->common.frames > 1;
}

void recipe_close(Recipe *recipe)
{
    scene_close(recipe->scene);
    budget_release(recipe->reserved);
    *recipe = (Recipe){0};
}
