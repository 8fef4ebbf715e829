#include "kinds/volume_bodies.h"

#include <stdio.h>

enum { MOST_PICKS = 4096 };

const char labels_schema[] = "{\"type\":[\"array\",\"integer\",\"string\"],\"minItems\":1,\"maxItems\":4096,"
                             "\"items\":{\"type\":[\"integer\",\"string\"],\"minimum\":1}}";

// One label stands for a list of it.
static const cJSON *first_pick(const cJSON *wanted)
{
    return cJSON_IsArray(wanted) ? wanted->child : wanted;
}

static const cJSON *next_pick(const cJSON *wanted, const cJSON *pick)
{
    return pick == wanted ? NULL : pick->next;
}

bool labels_check(const cJSON *wanted, Error *err)
{
    bool ok = !cJSON_IsArray(wanted) || (wanted->child && cJSON_GetArraySize(wanted) <= MOST_PICKS);
    for (const cJSON *pick = first_pick(wanted); ok && pick; pick = next_pick(wanted, pick))
        ok = cJSON_IsString(pick) ||
             (cJSON_IsNumber(pick) && pick->valuedouble >= 1 && pick->valuedouble == floor(pick->valuedouble));
    return ok ||
           error_param(err, "labels", "labels must be 1 to %d names or whole numbers above 0, such as [2, \"liver\"]",
                       MOST_PICKS);
}

static bool picks(const cJSON *pick, const Label *label)
{
    return cJSON_IsString(pick) ? strcmp(pick->valuestring, label->name) == 0 : pick->valuedouble == label->value;
}

bool labels_check_present(const cJSON *wanted, const LabelList *labels, Error *err)
{
    for (const cJSON *pick = first_pick(wanted); pick; pick = next_pick(wanted, pick)) {
        size_t i = 0;
        while (i < labels->count && !picks(pick, &labels->at[i]))
            i++;
        if (i < labels->count)
            continue;
        char known[300] = "";
        for (size_t used = i = 0; i < labels->count && used + 32 < sizeof known; i++, used = strlen(known))
            snprintf(known + used, sizeof known - used, "%s%.0f", i ? ", " : "", labels->at[i].value);
        const char *rest = !labels->count ? "none" : i < labels->count ? " and more" : "";
        if (cJSON_IsString(pick))
            return error_param(
                err, "labels",
                "the volume has no label named \"%.100s\"; its description lists the names, and its values are %s%s",
                pick->valuestring, known, rest);
        return error_param(err, "labels", "the volume has no label %.15g; it has %s%s", pick->valuedouble, known, rest);
    }
    return true;
}

void labels_pick(const cJSON *wanted, LabelList *labels)
{
    if (!wanted)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < labels->count; i++) {
        const cJSON *pick = first_pick(wanted);
        while (pick && !picks(pick, &labels->at[i]))
            pick = next_pick(wanted, pick);
        if (pick)
            labels->at[kept++] = labels->at[i];
    }
    labels->count = kept;
}

bool labels_mesh(const HeldVolume *volume, const LabelList *labels, Mesh *out, Error *err)
{
    size_t count = volume->asset->later_layer_count + 1;
    Grid *layers = mem_alloc(count, sizeof *layers, err);
    for (size_t i = 0; layers && i < count; i++)
        layers[i] = i ? *asset_layer(volume->asset, i) : volume->grid;
    bool ok = layers && surface_nets_mesh(layers, labels->at, labels->count, out, err);
    mem_free(layers);
    return ok;
}
