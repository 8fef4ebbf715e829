// The list of kinds, and what is said about them.
#include <stdio.h>
#include <string.h>

#include "kinds/scene.h"

extern const Kind terrain_kind, volume_kind, metaballs_kind, morph_kind;

const Kind *const kinds[] = {&terrain_kind, &volume_kind, &metaballs_kind, &morph_kind, NULL};

const Kind *kind_find(const char *name, Error *err)
{
    char names[128] = "";
    for (const Kind *const *kind = kinds; *kind; kind++) {
        if (strcasecmp(name, (*kind)->name) == 0)
            return *kind;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", (*kind)->name);
    }
    error_param(err, "kind", "there is no kind \"%.100s\"; the kinds are %s", name, names);
    return NULL;
}

bool kind_supports(const Kind *kind, const Format *format)
{
    return format->part != FRAME_GRID || kind->grid;
}

cJSON *kind_describe(const Kind *kind)
{
    cJSON *names = cJSON_CreateArray();
    for (const Format *const *format = formats; *format; format++) {
        if (kind_supports(kind, *format))
            names = json_append(names, cJSON_CreateString((*format)->name));
    }
    ParamGroup groups[] = {{&kind->params, NULL}, {&common_params, NULL}};
    cJSON *json = json_with_text(json_with_text(cJSON_CreateObject(), "name", kind->name), "description", kind->help);
    json = json_with(json_with(json, "formats", names), "schema", params_schema(groups, COUNT_OF(groups)));
    return kind->presets ? json_with(json, "presets", kind->presets()) : json;
}

bool kind_param_from_text(const Kind *kind, const char *name, const char *text, cJSON *params, Error *err)
{
    ParamGroup groups[] = {{&kind->params, NULL}, {&common_params, NULL}};
    return params_add_text(groups, COUNT_OF(groups), name, text, params, err);
}
