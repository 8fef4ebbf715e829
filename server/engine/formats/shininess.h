// Phong exponents and roughness, converted as Blender does, so that its materials come back to it as they were.
#pragma once

#include <math.h>

#include "base/macros.h"

// The exponent of a mirror. Collada takes MTL's.
#define MTL_MOST_SHININESS 1000.0
#define FBX_MOST_SHININESS 100.0

static inline double roughness_of_shininess(double shininess, double most)
{
    return 1 - sqrt(CLAMP(shininess / most, 0, 1));
}

static inline double shininess_of_roughness(double roughness, double most)
{
    return most * (1 - roughness) * (1 - roughness);
}
