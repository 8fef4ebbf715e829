// The marching-cubes case table, generated from the rule in contour.h when the program starts.
//
// A layer's vertices are numbered along x, row by row, one axis of edges after another. So a walk through a layer's
// cells needs just eight running counters, one for each line of edges around the row of cells that it is in.
#pragma once

#include "base/macros.h"

// The counters: x edges at dy + 2·dz, then y edges at dz, then z edges at dy.
enum { COUNTER_X = 0, COUNTER_Y = 4, COUNTER_Z = 6, COUNTERS = 8 };

// A case has bit dx + 2·dy + 4·dz set for each solid corner. A cell that is flat, or left to a seam's patch, moves the
// counters on but has no triangles.
enum { CASE_NO_TRIANGLES = 256, CASE_COUNT = 512, CASE_MOST_INDICES = 16 };

typedef struct Case {
    _Alignas(64) uint8_t corners[CASE_MOST_INDICES]; // Each index is counter (corner & 7), plus (corner >> 3).
    uint8_t mirrored_corners[CASE_MOST_INDICES];     // The same triangles, wound the other way.
    uint8_t advance[COUNTERS];                       // 1 where the counter's own edge is crossed.
    uint8_t index_count;
} Case;

extern Case cases[CASE_COUNT];

// The edge that one of a case's indices stands for: returns its axis, and gives the corner at its lower end.
static inline int case_edge(const Case *entry, int index, int start[3])
{
    int counter = entry->corners[index] & 7, axis = (counter >= COUNTER_Y) + (counter >= COUNTER_Z);
    start[0] = (axis != 0) & (entry->corners[index] >> 3 | !entry->advance[counter]);
    start[1] = (axis != 1) & counter;
    start[2] = axis == 0 ? counter >> 1 : (axis == 1) & counter;
    return axis;
}
