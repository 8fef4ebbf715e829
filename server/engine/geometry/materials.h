// What terrain is made of. shaders/materials.glsl says which material lies where, and its colour.
#pragma once

#include "geometry/mesh.h"

// Stored changes hold these numbers.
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

enum { WEIGHTS_PER_ATTRIBUTE = 4, WEIGHT_ATTRIBUTES = 2, WEIGHT_BYTES = WEIGHT_ATTRIBUTES * WEIGHTS_PER_ATTRIBUTE };

// A byte for each material in order, then zeros. A vertex's bytes add up to 255.
extern const AttributeLayout attribute_weights[WEIGHT_ATTRIBUTES];

// Likewise for what brushes have painted, except that they leave the rest of 255 to the natural materials.
extern const AttributeLayout attribute_paint[WEIGHT_ATTRIBUTES];

// A Color that only formats with materials export, where attribute_color is exported by all.
extern const AttributeLayout attribute_material_color;
