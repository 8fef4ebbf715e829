// Each graph gives a signed distance, positive inside, and is tuned for the default noise_scale and a window 128
// cells high. Noise with no frequency along y is a height map and costs next to nothing, so the graphs use true 3D
// noise only for what overhangs. All keep their surface within a band of heights, which lets streams skip the rest.
#include "kinds/terrain_presets.h"

#define JSON(...) #__VA_ARGS__

const char *const terrain_preset_names[] = {"hills",   "mountains", "canyons", "caves",
                                            "islands", "highlands", "coast",   NULL};

// clang-format off

// Swells, a slow rise and fall over many windows, and crags in patches.
static const char hills[] = JSON(
    {"op": "add", "of": [
        {"op": "plane"},
        {"op": "perlin", "frequency": [0.75, 0, 0.75], "octaves": 5, "persistence": 0.42, "amplitude": 54},
        {"op": "perlin", "frequency": [0.1, 0, 0.1], "octaves": 2, "amplitude": 26},
        {"op": "multiply", "of": [
            {"op": "smooth_max", "width": 0.2, "of": [0, {"op": "perlin", "frequency": [0.9, 0, 0.9], "octaves": 2}]},
            {"op": "terrace", "step": 14, "of": {"op": "add", "of": [8,
                {"op": "ridged", "frequency": [2.2, 0, 2.2], "octaves": 4, "amplitude": 22}]}}]}]});

// Ranges that rise from level valleys, and grow rougher as they rise.
static const char mountains[] = JSON(
    {"op": "add", "of": [
        {"op": "plane"},
        {"op": "smooth_max", "width": 22, "of": [
            {"op": "add", "of": [-42, {"op": "perlin", "frequency": [1.5, 0, 1.5], "octaves": 3, "amplitude": 7}]},
            {"op": "add", "of": [-28,
                {"op": "perlin", "frequency": [0.16, 0, 0.16], "octaves": 1, "amplitude": 20},
                {"op": "warp",
                 "x": {"op": "perlin", "frequency": [1.1, 0, 1.1], "octaves": 2, "amplitude": 16},
                 "z": {"op": "perlin", "frequency": [1.1, 0, 1.1], "octaves": 2, "amplitude": 16},
                 "of": {"op": "ridged", "frequency": [0.36, 0, 0.36], "octaves": 6, "persistence": 0.44,
                        "amplitude": 72}}]}]}]});

// Rivers run where a noise crosses zero. Their walls are terraced, and harder beds stand out as ledges.
static const char canyons[] = JSON(
    {"op": "add", "of": [
        {"op": "plane"},
        {"op": "perlin", "frequency": [0.6, 0, 0.6], "octaves": 4, "amplitude": 5},
        {"op": "perlin", "frequency": [3, 16, 3], "octaves": 1, "amplitude": 1.6},
        {"op": "terrace", "step": 17, "sharpness": 0.55, "of": {"op": "smooth_min", "width": 16, "of": [
            {"op": "add", "of": [22,
                {"op": "perlin", "frequency": [0.5, 0, 0.5], "octaves": 3, "amplitude": 24}]},
            {"op": "add", "of": [-42, {"op": "abs", "of":
                {"op": "perlin", "frequency": [0.4, 0, 0.4], "octaves": 6, "persistence": 0.45,
                 "amplitude": 380}}]}]}}]});

// The ground, less the sinkholes, less a hall: a floor, a dripping roof and pillars, which the blend flares into arches.
static const char caves[] = JSON(
    {"op": "add", "of": [
        {"op": "perlin", "frequency": [4, 6, 4], "octaves": 2, "amplitude": 6},
        {"op": "smooth_max", "width": 14, "of": [
            {"op": "add", "of": [-46, {"op": "plane"},
                {"op": "perlin", "frequency": [1.6, 0, 1.6], "octaves": 2, "amplitude": 14}]},
            {"op": "smooth_min", "width": 8, "of": [
                {"op": "add", "of": [24, {"op": "plane"},
                    {"op": "perlin", "frequency": [0.9, 0, 0.9], "octaves": 3, "amplitude": 16}]},
                {"op": "add", "of": [4, {"op": "perlin", "frequency": [1.3, 0, 1.3], "octaves": 2, "amplitude": 56}]},
                {"op": "smooth_max", "width": 30, "of": [
                    {"op": "add", "of": [-12, {"op": "plane", "normal": [0, -1, 0]},
                        {"op": "smooth_max", "width": 4, "of": [
                            0, {"op": "perlin", "frequency": [11, 0, 11], "octaves": 1, "amplitude": 16}]}]},
                    {"op": "add", "of": [-11,
                        {"op": "perlin", "frequency": [2.6, 0, 2.6], "octaves": 2, "amplitude": 34}]}]}]}]}]});

// An island is where a noise is high: a gentle top, over a root that goes deeper the higher that noise is.
static const char islands[] = JSON(
    {"op": "max", "of": [
        {"op": "smooth_min", "width": 3, "of": [
            {"op": "add", "of": [2, {"op": "plane"},
                {"op": "perlin", "frequency": [1.2, 0, 1.2], "octaves": 4, "amplitude": 24}]},
            {"op": "add", "of": [-14, {"op": "plane", "normal": [0, -1, 0]},
                {"op": "perlin", "frequency": [1.45, 0, 1.45], "octaves": 3, "persistence": 0.3, "amplitude": 120},
                {"op": "ridged", "frequency": [6, 0, 6], "octaves": 2, "amplitude": 7}]}]},
        {"op": "smooth_min", "width": 3, "of": [
            {"op": "add", "of": [46, {"op": "plane"},
                {"op": "perlin", "frequency": [1.6, 0, 1.6], "octaves": 3, "amplitude": 12}]},
            {"op": "add", "of": [-74, {"op": "plane", "normal": [0, -1, 0]},
                {"op": "perlin", "frequency": [1.7, 0, 1.7], "octaves": 2, "persistence": 0.35, "amplitude": 90},
                {"op": "ridged", "frequency": [8, 0, 8], "octaves": 2, "amplitude": 5}]}]}]});

// Eroded peaks over level valley floors, the lowest of which hold lakes.
static const char highlands[] = JSON(
    {"op": "add", "of": [{"op": "plane"},
        {"op": "smooth_max", "width": 30, "of": [
            {"op": "add", "of": [-54,
                {"op": "perlin", "frequency": [1.3, 0, 1.3], "octaves": 3, "amplitude": 8}]},
            {"op": "add", "of": [-8,
                {"op": "perlin", "frequency": [0.06, 0, 0.06], "octaves": 1, "amplitude": 16},
                {"op": "eroded", "frequency": 0.3, "octaves": 7, "seed": 20, "amplitude": 135}]}]}]});

// The sea bed and beaches, and the land: downs that end in cliffs.
static const char coast[] = JSON(
    {"op": "smooth_max", "width": 3, "of": [
        {"op": "add", "of": [{"op": "plane"},
            {"op": "smooth_max", "width": 8, "of": [-56,
                {"op": "smooth_min", "width": 4, "of": [-32,
                    {"op": "add", "of": [-35.5,
                        {"op": "perlin", "frequency": [0.22, 0, 0.22], "octaves": 3, "seed": 1, "amplitude": 44}]}]}]}]},
        {"op": "smooth_min", "width": 4, "of": [
            {"op": "add", "of": [{"op": "plane"}, -14,
                {"op": "eroded", "frequency": 0.4, "octaves": 6, "amplitude": 44},
                {"op": "perlin", "frequency": [0.13, 0, 0.13], "octaves": 1, "amplitude": 20}]},
            {"op": "add", "of": [
                {"op": "perlin", "frequency": [0.22, 0, 0.22], "octaves": 6, "seed": 1, "amplitude": 300},
                {"op": "multiply", "of": [0.25, {"op": "add", "of": [{"op": "plane"}, -36]}]},
                {"op": "perlin", "frequency": [4, 14, 4], "octaves": 1, "amplitude": 2.5},
                {"op": "smooth_max", "width": 3, "of": [0,
                    {"op": "add", "of": [-8,
                        {"op": "cellular", "frequency": [2.4, 0, 2.4], "octaves": 1, "amplitude": -36}]}]},
                {"op": "smooth_min", "width": 3, "of": [0,
                    {"op": "add", "of": [-10,
                        {"op": "abs", "of": 
                            {"op": "perlin", "frequency": [1.7, 0, 1.7], "octaves": 1, "amplitude": 90}},
                        {"op": "multiply", "of": [0.12,
                            {"op": "add", "of": [{"op": "plane"}, -34]},
                            {"op": "add", "of": [{"op": "plane"}, -34]}]}]}]}]}]}]});

// clang-format on

const TerrainPreset terrain_presets[] = {
    {"Rolling grassland with rocky crags.", STYLE_MEADOW, -28, 32, hills, NAN},
    {"Snowy ridges above green valleys.", STYLE_ALPINE, -44, 46, mountains, NAN},
    {"Winding gorges in layered desert rock.", STYLE_DESERT, -42, 36, canyons, NAN},
    {"Pillared halls under a roof with sinkholes.", STYLE_CAVERN, -52, 32, caves, NAN},
    {"Islands that float in the sky.", STYLE_MEADOW, -44, 54, islands, NAN},
    {"Eroded peaks and branching gullies above lakes.", STYLE_ALPINE, -42, 50, highlands, -40},
    {"Cliffs, sea stacks and arches between sandy bays.", STYLE_MEADOW, -38, 32, coast, -36},
};
