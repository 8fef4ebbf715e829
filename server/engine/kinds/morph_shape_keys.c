#include "kinds/morph_shape_keys.h"

#include <stdio.h>

#include "base/text.h"

typedef struct KeyNames {
    size_t count;
    char text[MOST_MESHES - 1][SHAPE_NAME_BYTES];
} KeyNames;

static bool add_name(KeyNames *names, const char *name, size_t length, Error *err)
{
    if (names->count == COUNT_OF(names->text))
        return error_param(err, "shape_keys", "shape_keys passes the limit of %zu names", COUNT_OF(names->text));
    snprintf(names->text[names->count++], SHAPE_NAME_BYTES, "%.*s", (int)MIN(length, SHAPE_NAME_BYTES), name);
    return true;
}

// A key with no name goes by its number, which a query gives as one.
static bool add_item(KeyNames *names, const cJSON *item, Error *err)
{
    if (cJSON_IsString(item))
        return add_name(names, item->valuestring, strlen(item->valuestring), err);
    char number[32];
    if (cJSON_IsNumber(item))
        return add_name(names, number, (size_t)snprintf(number, sizeof number, "%g", item->valuedouble), err);
    return error_param(err, "shape_keys",
                       "shape_keys must be a list of one or more names, such as [\"smile\", \"blink\"]");
}

// A list, or text with commas.
static bool read_names(const cJSON *json, KeyNames *out, Error *err)
{
    out->count = 0;
    if (cJSON_IsString(json)) {
        const char *rest = json->valuestring;
        for (; strchr(rest, ','); rest += strcspn(rest, ",") + 1) {
            if (!add_name(out, rest, strcspn(rest, ","), err))
                return false;
        }
        return add_name(out, rest, strlen(rest), err);
    }
    if (!cJSON_IsArray(json) || !json->child)
        return add_item(out, json, err);
    for (const cJSON *item = json->child; item; item = item->next) {
        if (!add_item(out, item, err))
            return false;
    }
    return true;
}

bool morph_list_shape_keys(MorphSpec *spec, const cJSON *names, AssetSummary summaries[MOST_MESHES], Error *err)
{
    if (spec->count > 1)
        return error_param(err, "shape_keys", "shape_keys are those of one file, but meshes gives %zu meshes",
                           spec->count);
    if (!summaries->shape_keys)
        return error_param(
            err, names ? "shape_keys" : "meshes", "%s",
            names ? "the mesh has no shape keys; only glTF and FBX files can"
                  : "meshes must list at least 2 meshes, or one asset that has shape keys or several frames");
    KeyNames listed;
    listed.count = summaries->shape_keys;
    if (names && !read_names(names, &listed, err))
        return false;
    if (listed.count >= MOST_MESHES)
        return error_param(err, "shape_keys", "the mesh has %zu shape keys; name at most %d of them in shape_keys",
                           listed.count, MOST_MESHES - 1);
    spec->plays_shape_keys = true;
    for (; spec->count <= listed.count; spec->count++) {
        memcpy(spec->names[spec->count], spec->names[0], sizeof spec->names[0]);
        spec->shape_keys[spec->count] = (uint32_t)spec->count - 1;
        summaries[spec->count] = summaries[0];
    }
    return true;
}

static bool find_key(const ShapeKeys *keys, const char *name, uint32_t *out, Error *err)
{
    Suggestion suggestion = {.word = name};
    for (*out = 0; *out < keys->count; ++*out) {
        if (strcmp(keys->items[*out].name, name) == 0)
            return true;
        suggestion_offer(&suggestion, keys->items[*out].name);
    }
    if (suggestion.nearest)
        return error_param(err, "shape_keys", "the mesh has no shape key \"%s\"; did you mean \"%s\"?", name,
                           suggestion.nearest);
    return error_param(err, "shape_keys",
                       "the mesh has no shape key \"%s\"; its description lists them, and the first is \"%s\"", name,
                       keys->items->name);
}

bool morph_find_shape_keys(Scene *scene, const cJSON *names, Error *err)
{
    MorphSpec *spec = &((MorphState *)scene->state)->spec;
    if (!names)
        return true;
    KeyNames listed;
    CacheEntry *entry = read_names(names, &listed, err) ? scene_load_asset(scene, spec->names[0], err) : NULL;
    bool ok = entry != NULL;
    for (size_t i = 0; ok && i < listed.count; i++)
        ok = find_key(&((const Asset *)cache_value(entry))->shape_keys, listed.text[i], &spec->shape_keys[i + 1], err);
    cache_release(entry);
    return ok;
}
