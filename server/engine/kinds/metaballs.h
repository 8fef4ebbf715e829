// The metaballs kind's parameters, which the table in metaballs.c describes.
#pragma once

#include "params/params.h"

#define METABALLS_TINT ((Color){64, 160, 240, 255})

typedef enum BallMode { MODE_METABALLS, MODE_BILLBOARDS, MODE_POINTS } BallMode;
typedef enum Refine { REFINE_UNSET = -1, REFINE_SMALL_BALLS, REFINE_NONE } Refine;

typedef struct Metaballs {
    const cJSON *balls;
    AssetList particles;
    const cJSON *columns;
    double radius, reach, threshold;
    int64_t falloff;
    BallMode mode;
    double cell_size;
    Refine refine;

    int64_t count, seed;
    double lifetime, gravity;
    Vec3 position, velocity;
    double spread, floor, bounce;
} Metaballs;
