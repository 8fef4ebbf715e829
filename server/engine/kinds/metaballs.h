// The metaballs kind's parameters, which the table in metaballs.c describes.
#pragma once

#include "params/params.h"
#include "render/colormap.h"
#include "render/view.h"

#define METABALLS_TINT ((Color){64, 160, 240, 255})

typedef enum BallMode { MODE_METABALLS, MODE_BILLBOARDS, MODE_POINTS } BallMode;
typedef enum BallSurface { SURFACE_UNSET = -1, SURFACE_BALLS, SURFACE_FLUID } BallSurface;
typedef enum Refine { REFINE_UNSET = -1, REFINE_SMALL_BALLS, REFINE_NONE } Refine;

typedef struct Metaballs {
    const cJSON *balls;
    AssetList particles;
    const cJSON *columns;
    BallSurface surface;
    double spacing;
    double radius, reach, threshold;
    int64_t falloff;
    BallMode mode;
    Substance material;
    double cell_size;
    Refine refine;

    const cJSON *attributes;
    const char *color_by;
    Colormap colormap;
    Vec3 color_range;
    bool legend;

    int64_t count, seed, jets;
    double lifetime, gravity;
    Vec3 position, velocity;
    double spread, floor, bounce;
} Metaballs;

// A job's own `params` hold the automatic values, and sending those again asks for nothing.
static inline bool differs_from_automatic(double given, double automatic)
{
    return fabs(given - automatic) > 1e-9 * automatic;
}
