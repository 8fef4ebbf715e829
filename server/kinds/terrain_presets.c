#include "kinds/terrain_presets.h"

#define JSON(...) #__VA_ARGS__

const char *const terrain_preset_names[] = {"hills", "mountains", "canyons", "caves", "islands", NULL};

// clang-format off
const TerrainPreset terrain_presets[] = {
    {"Rolling grassland.", STYLE_MEADOW, -20, 40, JSON(
        {"op": "add", "of": [{"op": "plane"}, {"op": "perlin", "frequency": [0.7, 0, 0.7], "amplitude": 40}]})},
    {"Sharp ridges under snow.", STYLE_ALPINE, -30, 40, JSON(
        {"op": "add", "of": [{"op": "plane"}, {"op": "ridged", "frequency": [0.5, 0, 0.5], "amplitude": 50}]})},
    {"Terraced desert rock.", STYLE_DESERT, -30, 30, JSON(
        {"op": "add", "of": [{"op": "plane"},
            {"op": "terrace", "step": 12, "of": {"op": "perlin", "frequency": [0.7, 0, 0.7], "amplitude": 70}}]})},
    {"Ground riddled with caves.", STYLE_CAVERN, -60, 20, JSON(
        {"op": "smooth_min", "of": [{"op": "plane"}, {"op": "add", "of": [2, {"op": "perlin", "amplitude": 40}]}]})},
    {"Islands that float in the sky.", STYLE_MEADOW, -30, 30, JSON(
        {"op": "add", "of": [-8, {"op": "multiply", "of": [-0.4, {"op": "abs", "of": {"op": "plane"}}]},
            {"op": "perlin", "amplitude": 60}]})},
};
// clang-format on
