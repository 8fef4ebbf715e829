// Each graph gives a signed distance, positive inside, and is tuned for the default noise_scale and a window 128
// cells high. Noise with no frequency along y is a height map and costs next to nothing, so the graphs use true 3D
// noise only for what overhangs. All keep their surface within a band of heights, which lets streams skip the rest.
#include "kinds/terrain_presets.h"

// A graph may name its parts, which are macros.
#define JSON(...) SPELLED(__VA_ARGS__)
#define SPELLED(...) #__VA_ARGS__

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

// The warp makes the gullies wander. The highest are lowered to fit the window.
#define MASSIFS {"op": "smooth_min", "width": 36, "of": [106, {"op": "add", "of": [24, {"op": "warp", \
    "x": {"op": "perlin", "frequency": [0.9, 0, 0.9], "octaves": 3, "persistence": 0.45, "seed": 1, "amplitude": 15}, \
    "z": {"op": "perlin", "frequency": [0.9, 0, 0.9], "octaves": 3, "persistence": 0.45, "seed": 2, "amplitude": 15}, \
    "of": {"op": "eroded", "frequency": 0.32, "octaves": 7, "persistence": 0.48, "seed": 179, "amplitude": 122}}]}]}

// It scales the massifs, so its ridges notch their crests and spare their feet. Its slow part makes ranges and hills.
#define UPLIFT {"op": "add", "of": [ \
    {"op": "ridged", "frequency": [0.9, 0, 0.9], "octaves": 4, "persistence": 0.48, "seed": 6, "amplitude": 0.28}, \
    {"op": "smooth_min", "width": 0.3, "of": [0.91, {"op": "add", "of": [1, \
        {"op": "perlin", "frequency": [0.06, 0, 0.06], "octaves": 2, "seed": 3, "amplitude": 1.1}]}]}]}

// Between level lake beds and the window's top.
static const char highlands[] = JSON(
    {"op": "add", "of": [
        {"op": "plane"},
        {"op": "perlin", "frequency": [2.6, 0, 2.6], "octaves": 3, "seed": 4, "amplitude": 2.5},
        {"op": "smooth_min", "width": 8, "of": [62, {"op": "smooth_max", "width": 22, "of": [-52,
            {"op": "add", "of": [-42,
                {"op": "perlin", "frequency": [0.05, 0, 0.05], "octaves": 2, "seed": 5, "amplitude": 22},
                {"op": "multiply", "of": [UPLIFT, MASSIFS]}]}]}]}]});

// `rate` times the cells toward -z from `z`, which are kept from `least` to `most`.
#define INLAND(z, least, most, rate) {"op": "multiply", "of": [rate, {"op": "max", "of": [least, \
    {"op": "min", "of": [most, {"op": "plane", "normal": [0, 0, 1], "point": [0, 0, z]}]}]}]}

// Positive on land. Whatever the seed, the mainland's shore runs along x near the default window, with islands off it.
#define SHORE(octaves, amplitude, rate) INLAND(112, -130, 260, rate), \
    {"op": "perlin", "frequency": [0.3, 0, 0.3], "octaves": octaves, "seed": 35, "amplitude": amplitude}

// It follows only the shore's broad curves, so it fills coves with beaches and leaves headlands in the water.
#define SEA_BED {"op": "add", "of": [{"op": "plane"}, \
    {"op": "smooth_max", "width": 8, "of": [-56, {"op": "smooth_min", "width": 6, "of": [-32.5, \
        {"op": "add", "of": [-34.7, SHORE(2, 24, 0.055), \
            {"op": "perlin", "frequency": [0.9, 0, 0.9], "octaves": 2, "seed": 12, "amplitude": 7}]}]}]}]}

// Downs, which grow into mountains inland.
#define UPLAND {"op": "add", "of": [{"op": "plane"}, {"op": "add", "of": [-32, {"op": "multiply", "of": [ \
    {"op": "add", "of": [48, INLAND(0, 0, 500, 0.08)]}, \
    {"op": "add", "of": [0.5, {"op": "eroded", "frequency": 0.4, "octaves": 6, "persistence": 0.46, "seed": 2}]}]}]}]}

// Harder rock stands out from the shore: stacks around scattered points, and fins where a noise crosses zero.
#define HARD_ROCK {"op": "smooth_min", "width": 20, "of": [36, {"op": "smooth_max", "width": 4, "of": [0, \
    {"op": "add", "of": [-10, {"op": "warp", \
        "x": {"op": "perlin", "frequency": [7, 0, 7], "octaves": 2, "seed": 4, "amplitude": 7}, \
        "z": {"op": "perlin", "frequency": [7, 0, 7], "octaves": 2, "seed": 5, "amplitude": 7}, \
        "of": {"op": "cellular", "frequency": [2, 0, 2], "octaves": 1, "seed": 225, "amplitude": -58}}]}, \
    {"op": "add", "of": [38, {"op": "multiply", "of": [-330, {"op": "abs", "of": \
        {"op": "perlin", "frequency": [0.7, 0, 0.7], "octaves": 3, "persistence": 0.35, "seed": 125}}]}]}]}]}

// Cliffs lean back in ledges, whose beds dip. 3D noise would leave crumbs of rock afloat.
#define CLIFF_FACE {"op": "multiply", "of": [0.13, {"op": "plane"}]}, \
    {"op": "multiply", "of": [0.22, {"op": "terrace", "step": 9, "sharpness": 0.8, "of": {"op": "add", "of": [ \
        {"op": "plane"}, {"op": "perlin", "frequency": [0.6, 0, 0.6], "octaves": 1, "seed": 11, "amplitude": 8}]}}]}

// Along faults the sea cuts caves, which are arches in thin rock. The blend rounds their roofs, and a cleft above
// removes those that are too small to have legs.
#define FAULTS {"op": "multiply", "of": [ \
    {"op": "min", "of": [0, {"op": "add", "of": [-4, {"op": "abs", "of": \
        {"op": "perlin", "frequency": [1.3, 0, 1.3], "octaves": 1, "seed": 25, "amplitude": 52}}]}]}, \
    {"op": "max", "of": [3.5, \
        {"op": "smooth_min", "width": 10, "of": [11.5, {"op": "add", "of": [-14, {"op": "plane"}]}]}]}]}

// The sea bed, and the upland as far as the cliffs. Their outline is a sum of its own, so that it is a height map.
static const char coast[] = JSON(
    {"op": "smooth_max", "width": 5, "of": [SEA_BED, {"op": "smooth_min", "width": 3, "of": [UPLAND,
        {"op": "add", "of": [
            {"op": "add", "of": [-16.6, SHORE(4, 200, 0.36), HARD_ROCK,
                {"op": "perlin", "frequency": [8, 0, 8], "octaves": 2, "seed": 13, "amplitude": 3},
                {"op": "cellular", "frequency": [5, 0, 5], "octaves": 2, "persistence": 0.6, "seed": 7,
                 "amplitude": -6}]},
            CLIFF_FACE, FAULTS]}]}]});

// clang-format on

const TerrainPreset terrain_presets[] = {
    {"Rolling grassland with rocky crags.", STYLE_MEADOW, -28, 32, hills, NAN},
    {"Snowy ridges above green valleys.", STYLE_ALPINE, -44, 46, mountains, NAN},
    {"Winding gorges in layered desert rock.", STYLE_DESERT, -42, 36, canyons, NAN},
    {"Pillared halls under a roof with sinkholes.", STYLE_CAVERN, -52, 32, caves, NAN},
    {"Islands that float in the sky.", STYLE_MEADOW, -44, 54, islands, NAN},
    {"Eroded peaks and branching gullies above lakes.", STYLE_ALPINE, -42, 44, highlands, -40},
    {"Cliffs, sea stacks and arches between sandy bays.", STYLE_MEADOW, -38, 56, coast, -36},
};
