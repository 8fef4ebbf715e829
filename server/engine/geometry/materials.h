// What terrain is made of. shaders/materials.glsl says which material lies where, and its colour.
#pragma once

#include "geometry/mesh.h"

typedef enum Material {
    MATERIAL_ROCK,
    MATERIAL_SOIL,
    MATERIAL_GRASS,
    MATERIAL_FOREST,
    MATERIAL_SAND,
    MATERIAL_SNOW,
    MATERIAL_COUNT
} Material;

// NULL-terminated.
extern const char *const material_names[MATERIAL_COUNT + 1];

enum { WEIGHTS_PER_ATTRIBUTE = 4, WEIGHT_ATTRIBUTES = 2 };

// A byte for each material in order, then zeros. A vertex's bytes add up to 255.
extern const AttributeLayout attribute_weights[WEIGHT_ATTRIBUTES];

// A Color that only formats with materials export, where attribute_color is exported by all.
extern const AttributeLayout attribute_material_color;
