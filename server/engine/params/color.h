// Colours as users write them. All reentrant.
#pragma once

#include "base/image.h"
#include "params/json.h"

// "#rgb", "#rrggbb" or "#rrggbbaa" (the # is optional, as it ends a URL), a common name, "transparent", or
// [r, g, b] or [r, g, b, a] in 0…1.
MUST_USE bool color_from_json(const cJSON *json, Color *out);

cJSON *color_json(Color color);
