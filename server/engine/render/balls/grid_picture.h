// The passes of a picture whose rays go through the grid on the processor. shaders/rays_draw.comp has the same ones.
#pragma once

#include "render/balls/ball_grid.h"

typedef struct GridPicture {
    const BallGrid *grid;
    float *depth;
    uint32_t *occlusion, *blurred; // With room for a vector past their ends.
    Color *pixels;
    const uint64_t *edges; // As in a RayCast.
    int pass;              // From DRAW_DEPTH to DRAW_EDGES.
} GridPicture;

// One pass over one bin of the picture. Each pass needs all of the one before.
// *scratch starts as NULL, and the caller frees it. Reentrant.
WIDE_DECLARE(bool, grid_picture_bin, (const GridPicture *picture, int bin, void **scratch, Error *err));
