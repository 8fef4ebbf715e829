#include "formats/volume_labels.h"

#include <stdio.h>
#include <stdlib.h>

#include "params/color.h"

enum { MOST_DESCRIBED_LABELS = 1024 }; // A page of a store's listing holds many descriptions.

// Hues a golden angle apart, so that labels with close numbers differ most. It depends on the number alone, so a label
// keeps its colour from frame to frame.
static Color color_for(double number)
{
    if (number == 1 || number == UINT8_MAX)
        return VOLUME_TINT;
    double hue = fmod(fmod(number - 2, 1e6) * 0.6180339887498949, 1), brightness = fmod(number, 3) == 1 ? 180 : 220;
    uint8_t channels[3];
    for (int i = 0; i < 3; i++) {
        double share = CLAMP(fabs(6 * fmod(hue + 1 - i / 3.0, 1) - 3) - 1, 0, 1);
        channels[i] = (uint8_t)(brightness * (0.36 + 0.64 * share));
    }
    return (Color){channels[0], channels[1], channels[2], UINT8_MAX};
}

static uint8_t to_byte(double share)
{
    return (uint8_t)lround(255 * CLAMP(share, 0, 1));
}

static bool add_label(LabelList *list, const DeclaredLabel *declared, Error *err)
{
    if (!mem_reserve(&list->at, list->count + 1, err))
        return false;
    Label *label = &list->at[list->count++];
    *label =
        (Label){declared->value, declared->layer, .color = color_for(declared->value + 7 * (double)declared->layer)};
    if (declared->has_color)
        label->color =
            (Color){to_byte(declared->color.x), to_byte(declared->color.y), to_byte(declared->color.z), UINT8_MAX};
    if (*declared->name)
        snprintf(label->name, sizeof label->name, "%s", declared->name);
    else if (label->layer)
        snprintf(label->name, sizeof label->name, "label %.0f of layer %zu", label->value, label->layer);
    else
        snprintf(label->name, sizeof label->name, "label %.0f", label->value);
    return true;
}

static int compare_labels(const void *first, const void *second)
{
    const Label *a = first, *b = second;
    return COMPARE(a->layer, b->layer) ?: COMPARE(a->value, b->value) ?: strcmp(a->name, b->name);
}

// Of segments that claim the same voxels, one is kept.
static bool list_declared(const Asset *volume, LabelList *out, Error *err)
{
    if (volume->label_count > MOST_LABELS)
        return error_set(err, ERROR_TOO_LARGE, "the volume has more than %d labels", MOST_LABELS);
    for (size_t i = 0; i < volume->label_count; i++) {
        assert(volume->labels[i].layer <= volume->later_layer_count);
        if (!add_label(out, &volume->labels[i], err))
            return false;
    }
    qsort(out->at, out->count, sizeof(Label), compare_labels);
    size_t kept = 1;
    for (size_t i = 1; i < out->count; i++) {
        if (out->at[i].layer != out->at[kept - 1].layer || out->at[i].value != out->at[kept - 1].value)
            out->at[kept++] = out->at[i];
    }
    out->count = kept;
    return true;
}

bool volume_labels(const Asset *volume, bool is_label_map, LabelList *out, Error *err)
{
    *out = (LabelList){0};
    if (volume->label_count)
        return list_declared(volume, out, err);
    is_label_map |= volume->declares_labels;
    if (!is_label_map && volume->volume.declares_surface)
        return true;
    bool ok = true;
    for (size_t layer = 0; ok && layer <= volume->later_layer_count; layer++) {
        LabelValues found = {0};
        ok = (is_label_map ? label_map_values : label_map_recognise)(asset_layer(volume, layer), &found, err);
        for (size_t i = 0; ok && i < found.count; i++)
            ok = add_label(out, &(DeclaredLabel){found.values[i], .layer = layer}, err);
        mem_free(found.values);
    }
    return ok;
}

static cJSON *label_json(const Label *label, bool is_layered)
{
    cJSON *json = json_with_text(json_with_number(cJSON_CreateObject(), "value", label->value), "name", label->name);
    json = json_with(json, "color", color_json(label->color));
    return is_layered ? json_with_number(json, "layer", (double)label->layer) : json;
}

bool volume_describe_labels(Asset *asset, Error *err)
{
    if (asset->summary.type != ASSET_VOLUME)
        return true;
    LabelList labels;
    // One with too many labels to mesh is still of use as a density.
    bool ok = volume_labels(asset, false, &labels, err) || err->kind == ERROR_TOO_LARGE;
    if (ok && labels.count) {
        cJSON *list = cJSON_CreateArray();
        for (size_t i = 0; i < MIN(labels.count, MOST_DESCRIBED_LABELS); i++)
            list = json_append(list, label_json(&labels.at[i], asset->later_layer_count > 0));
        cJSON *details = json_with_number(asset->details ?: cJSON_CreateObject(), "label_count", (double)labels.count);
        asset->details = json_with(details, "labels", list);
        ok = json_checked(asset->details, err);
    }
    mem_free(labels.at);
    return ok;
}
