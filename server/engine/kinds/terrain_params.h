// The values of terrain's parameters, whose table is in terrain.c.
#pragma once

#include "kinds/kind.h"

typedef struct Terrain {
    int64_t seed;
    int preset, style;
    Vec3 size, origin;
    double noise_scale;
    int64_t octaves;
    double persistence, lacunarity, surface_level, height_penalty, ground_height;
    bool scroll, closed;
    double scroll_speed;
    Vec3 scroll_direction;
    double view_distance, water_level;
    const cJSON *field, *edits;
    const char *world;
    int64_t revision;

    double low, high; // A preset's colours run between these heights above ground_height. Otherwise NaN.
    bool has_occlusion;
} Terrain;
