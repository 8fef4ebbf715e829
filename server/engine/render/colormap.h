// Colours that stand for numbers. Reentrant.
#pragma once

#include "base/image.h"

typedef enum Colormap {
    COLORMAP_VIRIDIS,
    COLORMAP_INFERNO,
    COLORMAP_TURBO,
    COLORMAP_COOLWARM,
    COLORMAP_BLUES,
    COLORMAP_GRAY,
    COLORMAP_COUNT
} Colormap;

// NULL-terminated.
extern const char *const colormap_names[];

// `share` runs from 0 to 1, and is clamped to that. NaN is grey.
Color colormap_at(Colormap map, double share);
