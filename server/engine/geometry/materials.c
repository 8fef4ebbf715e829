#include "geometry/materials.h"

const char *const material_names[MATERIAL_COUNT + 1] = {"rock", "soil", "grass", "forest", "sand", "snow"};

const AttributeLayout attribute_weights[WEIGHT_ATTRIBUTES] = {
    {"weights_0", COMPONENT_UNORM8, WEIGHTS_PER_ATTRIBUTE},
    {"weights_1", COMPONENT_UNORM8, WEIGHTS_PER_ATTRIBUTE},
};
const AttributeLayout attribute_paint[WEIGHT_ATTRIBUTES] = {
    {"paint_0", COMPONENT_UNORM8, WEIGHTS_PER_ATTRIBUTE},
    {"paint_1", COMPONENT_UNORM8, WEIGHTS_PER_ATTRIBUTE},
};
const AttributeLayout attribute_material_color = {"material_color", COMPONENT_UNORM8, 4};

_Static_assert(MATERIAL_COUNT <= (int)WEIGHT_BYTES, "each material needs a byte");
