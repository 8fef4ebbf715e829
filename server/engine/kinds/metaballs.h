// The metaballs kind's parameters, which the table in metaballs.c describes.
#pragma once

#include "params/params.h"

#define METABALLS_TINT ((Color){64, 160, 240, 255})

typedef enum Mode { MODE_METABALLS, MODE_BILLBOARDS, MODE_POINTS } Mode;

typedef struct Metaballs {
    const cJSON *balls;
    AssetList particles;
    double radius, reach, threshold;
    int64_t falloff;
    Mode mode;
    double cell_size;

    int64_t count, seed;
    double lifetime, gravity;
    Vec3 position, velocity;
    double spread, floor, bounce;
} Metaballs;
