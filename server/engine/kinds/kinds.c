// The list of kinds, and what is said about them.
#include <string.h>

#include "base/notes.h"
#include "kinds/terrain.h"

extern const Kind volume_kind, metaballs_kind, morph_kind;

const Kind *const kinds[] = {&terrain_kind, &volume_kind, &metaballs_kind, &morph_kind, NULL};

const Kind *kind_find(const char *name, Error *err)
{
    NameList names = {0};
    for (const Kind *const *kind = kinds; *kind; kind++) {
        if (strcasecmp(name, (*kind)->name) == 0)
            return *kind;
        name_list_add(&names, (*kind)->name);
    }
    error_param(err, "kind", "there is no kind \"%.100s\"; the kinds are %s", name, names.text);
    return NULL;
}

bool kind_supports(const Kind *kind, const Format *format)
{
    return (format->part != FRAME_GRID || kind->grid) && (format->part != FRAME_HEIGHTS || kind->heights);
}

ParamGroups kind_param_groups(const Kind *kind, const Scene *scene)
{
    // The cast is for the one caller that fills a scene in; the others only read the values.
    ParamGroups groups = {{{&kind->params, scene ? scene->params : NULL},
                           {&finish_params, scene ? (Finish *)&scene->finish : NULL},
                           {&common_params, scene ? (Common *)&scene->common : NULL}},
                          3};
    for (size_t i = 0; formats[i]; i++) {
        if (format_owns_options(formats[i]))
            groups.at[groups.count++] = (ParamGroup){&formats[i]->options, scene ? scene->format_options[i] : NULL};
    }
    return groups;
}

cJSON *kind_describe(const Kind *kind)
{
    cJSON *names = cJSON_CreateArray();
    for (const Format *const *format = formats; *format; format++) {
        if (kind_supports(kind, *format))
            names = json_append(names, cJSON_CreateString((*format)->name));
    }
    ParamGroups groups = kind_param_groups(kind, NULL);
    cJSON *json = json_with_text(json_with_text(cJSON_CreateObject(), "name", kind->name), "description", kind->help);
    json = json_with(json_with(json, "formats", names), "schema", params_schema(groups.at, groups.count));
    json = json_with_bool(json_with_bool(json, "animated", true), "endless", kind->world != NULL);
    json = json_with_text(json, "best_as", kind->picture ? "image" : "mesh");
    json = json_with_text(json, "navigation", kind->immersive ? "fly" : "orbit");
    if (kind->materials)
        json = json_with(json, "materials", json_text_list(kind->materials));
    return kind->presets ? json_with(json, "presets", kind->presets()) : json;
}

static cJSON *format_describe(const Format *format)
{
    cJSON *json = json_with_text(cJSON_CreateObject(), "name", format->name);
    json = json_with_text(json, "media_type", format->media_type);
    json = json_with_text(json, "description", format->help);
    json = json_with_bool(json, "picture", format->part & PICTURE_PARTS);
    json = json_with_bool(json, "folder", format->is_tileset);
    return json_with_bool(json, "animated", format->holds_frames || format->write_animation);
}

cJSON *kinds_describe(void)
{
    cJSON *all_kinds = cJSON_CreateArray(), *all_formats = cJSON_CreateArray();
    for (const Kind *const *kind = kinds; *kind; kind++)
        all_kinds = json_append(all_kinds, kind_describe(*kind));
    for (const Format *const *format = formats; *format; format++)
        all_formats = json_append(all_formats, format_describe(*format));
    return json_with(json_with(cJSON_CreateObject(), "kinds", all_kinds), "formats", all_formats);
}

bool kind_param_from_text(const Kind *kind, const char *name, const char *text, cJSON *params, Error *err)
{
    ParamGroups groups = kind_param_groups(kind, NULL);
    return params_add_text(groups.at, groups.count, name, text, params, err);
}
