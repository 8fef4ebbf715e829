#include "kinds/terrain_world.h"

#include "kinds/scene.h"

// A world keeps these too, but a request may choose others.
static const char *const defaults[] = {"style", "water_level"};

static cJSON *with_copy(cJSON *object, const cJSON *from, const char *name)
{
    const cJSON *value = json_get(from, name);
    return value ? json_with(object, name, cJSON_Duplicate(value, true)) : object;
}

cJSON *terrain_world_ground(const Scene *scene)
{
    cJSON *params = params_json(&(ParamGroup){&scene->kind->params, scene->params}, 1);
    // The preset is resolved into the field, and the edits go into the log.
    cJSON_DeleteItemFromObjectCaseSensitive(params, "preset");
    cJSON_DeleteItemFromObjectCaseSensitive(params, "edits");
    cJSON *ground = params ? cJSON_CreateObject() : NULL;
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        ground = with_copy(ground, params, defaults[i]);
    const ParamTable *table = &scene->kind->params;
    for (const Param *row = table->rows; row < table->rows + table->count; row++)
        ground = row->ground ? with_copy(ground, params, row->name) : ground;
    cJSON_Delete(params);
    return ground;
}

// A request may repeat the ground, as it does if it is made from a job's `params`.
static bool check_agreement(const Scene *scene, const cJSON *ground, const char *world, Error *err)
{
    const cJSON *given = scene->given, *edits = json_get(given, "edits");
    const ParamTable *table = &scene->kind->params;
    for (const Param *row = table->rows; row < table->rows + table->count; row++) {
        const char *name = row->name;
        const cJSON *value = json_get(given, name);
        if (row->ground && value && value != edits && !cJSON_Compare(value, json_get(ground, name), true))
            return error_param(err, name,
                               "%s cannot be chosen, as the world %.100s keeps the ground that it was created with",
                               name, world);
    }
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
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        if (json_get(scene->given, defaults[i]))
            cJSON_DeleteItemFromObjectCaseSensitive(world.ground, defaults[i]);
    }
    if (check_agreement(scene, world.ground, name, err))
        scene->ground = json_merge(scene->given, world.ground, err);
    cJSON_Delete(world.ground);
    return scene->ground != NULL;
}
