// The key to a picture's colours: a bar with a title and numbered ticks. Reentrant.
#pragma once

#include "render/colormap.h"

typedef struct Legend {
    char title[128]; // UTF-8.
    Colormap colormap;
    double from, to; // The values at the map's two ends, which differ.
} Legend;

// The least of 1, 2 or 5 times a power of ten that is at least `least`, which is positive.
double legend_round_step(double least);

// Draws it in the lower right corner, unless the image has no pixels or no room. The panel suits the `background`.
void legend_draw(const Legend *legend, ColorChoice background, const Image *image);
