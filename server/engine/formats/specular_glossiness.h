// glTF's older model of a material. Files that have it often have nothing else.
#pragma once

#include "params/json.h"

// NULL for a material that has none.
static inline const cJSON *specular_glossiness_of(const cJSON *material)
{
    return json_get(json_get(material, "extensions"), "KHR_materials_pbrSpecularGlossiness");
}
