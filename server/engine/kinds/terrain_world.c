#include "kinds/terrain_world.h"

#include "kinds/scene.h"

// A request may repeat these, as it does if it is made from a job's `params`. The style is only a default.
static const char *const fixed_names[] = {"seed",       "noise_scale",   "octaves",        "persistence",
                                          "lacunarity", "surface_level", "height_penalty", "ground_height",
                                          "field",      "preset"};

static cJSON *with_copy(cJSON *object, const cJSON *from, const char *name)
{
    const cJSON *value = json_get(from, name);
    return value ? json_with(object, name, cJSON_Duplicate(value, true)) : object;
}

cJSON *terrain_world_ground(const Scene *scene)
{
    cJSON *params = params_json(&(ParamGroup){&scene->kind->params, scene->params}, 1);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "preset");
    cJSON *ground = params ? with_copy(cJSON_CreateObject(), params, "style") : NULL;
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        ground = with_copy(ground, params, fixed_names[i]);
    cJSON_Delete(params);
    return ground;
}

static bool check_agreement(const cJSON *given, const cJSON *ground, const char *world, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++) {
        const char *name = fixed_names[i];
        if (json_get(given, name) && !cJSON_Compare(json_get(given, name), json_get(ground, name), true))
            return error_param(err, name,
                               "%s cannot be chosen, as the world %.100s keeps the ground that it was created with",
                               name, world);
    }
    const cJSON *edits = json_get(given, "edits");
    return !edits || (cJSON_IsArray(edits) && !edits->child) ||
           error_param(err, "edits", "edits cannot be given with a world; add them to the world %.100s instead", world);
}

bool terrain_world_open(Scene *scene, const char *name, int64_t revision, Error *err)
{
    const WorldSource *source = &scene->assets.worlds;
    if (!source->open)
        return error_param(err, "world", "there is no world %.100s here, as only a daemon stores worlds", name);
    StoredWorld world = {0};
    if (!source->open(source->context, name, revision, &world, err))
        return err->kind == ERROR_NOT_FOUND && error_blame(err, "world");
    scene->world_name = name;
    scene->log = world.log;
    scene->revision = revision == PARAM_UNSET ? edit_log_revision(world.log) : revision;
    if (json_get(scene->given, "style"))
        cJSON_DeleteItemFromObjectCaseSensitive(world.ground, "style");
    if (check_agreement(scene->given, world.ground, name, err))
        scene->ground = json_merge(scene->given, world.ground, err);
    cJSON_Delete(world.ground);
    return scene->ground != NULL;
}
