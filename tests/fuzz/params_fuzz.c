// Parameters of every kind, as JSON or as a query's NAME=VALUE&…; the first byte picks the kind.
#include <stdlib.h>
#include <string.h>

#include "kinds/scene.h"
#include "params/problem.h"

static cJSON *from_query(const Kind *kind, Bytes text, Error *err)
{
    char *copy = strndup((const char *)text.data, text.size), *rest = copy;
    cJSON *params = cJSON_CreateObject();
    for (char *value; params && (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        if (!kind_param_from_text(kind, name, value ? value : "", params, err)) {
            cJSON_Delete(params);
            params = NULL;
        }
    }
    free(copy);
    return params;
}

// Whatever the daemon answers must be JSON that it would itself accept.
static void check_round_trip(cJSON *json)
{
    Error err;
    Buffer text = {0};
    cJSON *back = json_print(json, &text, &err) ? json_parse(buffer_bytes(&text), &err) : NULL;
    if (!back || !cJSON_Compare(json, back, true))
        abort();
    cJSON_Delete(back);
    cJSON_Delete(json);
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const Kind *kind = kinds[data[0] % 4];
    Bytes text = {data + 1, size - 1};
    Error err;
    cJSON *params = text.data[0] == '{' ? json_parse(text, &err) : from_query(kind, text, &err);
    Scene *scene = params ? scene_open(kind, params, (AssetSource){0}, &err) : NULL;
    bool opened = scene && scene_count_frames(scene, true, &err);
    if (opened && scene_estimate_memory(scene, scene_request(scene, 0), formats, 1).frame == 0)
        abort();
    check_round_trip(opened ? scene_params(scene) : problem_json(&err));
    scene_close(scene);
    return 0;
}
