// Ready-made terrains. Each is a field graph that users can fetch and change.
#pragma once

#include "render/view.h"

typedef struct TerrainPreset {
    const char *help;
    Style style;
    double low, high;   // The style's colours run between these heights above ground_height.
    const char *field;  // JSON.
    double water_level; // Above ground_height, or NaN for none.
} TerrainPreset;

// NULL-terminated, and in the order of terrain_presets.
extern const char *const terrain_preset_names[];
extern const TerrainPreset terrain_presets[];
