#include "formats/description.h"

#include <string.h>

#include "base/text.h"

static cJSON *space_json(AssetSpace space)
{
    cJSON *json = cJSON_CreateObject();
    if (vec3_length(space.up) > 0)
        json = json_with(json_with(json, "up", json_vec3(space.up)), "front", json_vec3(space.front));
    return space.metres_per_unit ? json_with_number(json, "metres_per_unit", space.metres_per_unit) : json;
}

cJSON *asset_description(const char *id, const Asset *asset)
{
    const AssetSummary *summary = &asset->summary;
    cJSON *json = json_with_text(cJSON_CreateObject(), "id", id);
    json = json_with_text(json, "type", asset_type_names[summary->type]);
    if (summary->type == ASSET_MESH) {
        json = json_with_number(json, "vertices", (double)summary->vertices);
        json = json_with_number(json, "triangles", (double)summary->triangles);
    } else if (summary->type == ASSET_PARTICLES) {
        json = json_with_number(json, "particles", (double)summary->particles);
    } else {
        bool is_image = summary->type == ASSET_IMAGE;
        json =
            json_with(json, is_image ? "size" : "dimensions", cJSON_CreateIntArray(summary->dimensions, 3 - is_image));
        json = json_with(json, "range", cJSON_CreateDoubleArray((double[]){summary->lowest, summary->highest}, 2));
    }
    if (summary->later_frames)
        json = json_with_number(json, "frames", (double)summary->later_frames + 1);
    if (vec3_length(asset->space.up) > 0 || asset->space.metres_per_unit)
        json = json_with(json, "space", space_json(asset->space));
    const cJSON *detail;
    cJSON_ArrayForEach (detail, asset->details)
        json = json_with(json, detail->string, cJSON_Duplicate(detail, true));
    return json_with(json, "bounds", json_box(summary->bounds));
}

AssetSummary asset_summary_from_json(const cJSON *json)
{
    Vec3 zero = vec3_all(0), dimensions = json_get_vec3(json, "dimensions", zero);
    const cJSON *size = json_get(json, "size");
    if (size)
        dimensions = vec3(size->child->valuedouble, size->child->next->valuedouble, 0);
    const cJSON *range = json_get(json, "range"), *bounds = json_get(json, "bounds");
    return (AssetSummary){
        .type = json_get(json, "dimensions")  ? ASSET_VOLUME
                : size                        ? ASSET_IMAGE
                : json_get(json, "particles") ? ASSET_PARTICLES
                                              : ASSET_MESH,
        .vertices = (uint64_t)json_get_number(json, "vertices", 0),
        .triangles = (uint64_t)json_get_number(json, "triangles", 0),
        .shape_keys = (size_t)cJSON_GetArraySize(json_get(json, "shape_keys")),
        .particles = (uint64_t)json_get_number(json, "particles", 0),
        .dimensions = {(int)dimensions.x, (int)dimensions.y, (int)dimensions.z},
        .later_frames = (size_t)json_get_number(json, "frames", 1) - 1,
        .lowest = range ? range->child->valuedouble : 0,
        .highest = range ? range->child->next->valuedouble : 0,
        .bounds =
            bounds ? (Box){json_to_vec3(bounds->child, zero), json_to_vec3(bounds->child->next, zero)} : BOX_EMPTY,
    };
}

bool asset_add_notes(Asset *asset, const Notes *notes, Error *err)
{
    if (!notes->count)
        return true;
    cJSON *list = cJSON_DetachItemFromObject(asset->details, "notes") ?: cJSON_CreateArray();
    for (size_t i = 0; i < notes->count; i++) {
        char text[NOTE_BYTES];
        text_make_printable(memcpy(text, notes->text[i], sizeof text)); // It may quote the file.
        list = json_append(list, cJSON_CreateString(text));
    }
    asset->details = json_with(asset->details ?: cJSON_CreateObject(), "notes", list);
    return json_checked(asset->details, err);
}
