// Parameters of every kind, as JSON or as a query's NAME=VALUE&…; the first byte picks the kind.
#include <stdlib.h>
#include <string.h>

#include "params/problem.h"
#include "pipeline/job_spec.h"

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
    JobSpec spec = {0};
    bool opened = params && job_spec_for_file((AssetSource){0}, kind, params, format_find("apng", &err), &spec, &err);
    if (opened && (spec.memory.frame == 0 || spec.frames < 1))
        abort();
    check_round_trip(opened ? job_spec_params(&spec) : problem_json(&err));
    job_spec_close(&spec);
    cJSON_Delete(params);
    return 0;
}
