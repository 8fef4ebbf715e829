// The one rule that decides how the surface passes through a cell. Reentrant.
//
// Each face is walked counter-clockwise from outside, and each run of solid points on it is cut off by a segment from
// the crossing that enters the run to the one that leaves it. The rule looks at nothing but the face, so the two cells
// that share one always agree, and the segments of a cell link into closed loops.
#pragma once

#include "base/macros.h"

// A cell has 27 possible points, in half cells: its corners, the middles of its edges and the centres of its faces.
enum { CELL_POINTS = 27, CELL_MOST_CROSSINGS = 48 };

static inline int cell_point(int x, int y, int z)
{
    return x + 3 * y + 9 * z;
}

static inline int cell_point_coordinate(int point, int axis)
{
    return point / (axis == 0 ? 1 : axis == 1 ? 3 : 9) % 3;
}

typedef struct CellEdge {
    uint8_t start; // The point at its lower end.
    uint8_t axis;
    uint8_t length; // In half cells.
} CellEdge;

// Loops of crossed edges, counter-clockwise as seen from the empty side.
typedef struct Contour {
    int loop_count;
    int loop_start[CELL_MOST_CROSSINGS / 2 + 1]; // Loop i is edges[loop_start[i]] up to edges[loop_start[i + 1]].
    CellEdge edges[CELL_MOST_CROSSINGS];
} Contour;

// Both masks have a bit per cell_point(). The corners must be present, and so must the four midpoints around a
// face centre that is.
Contour contour_trace(uint32_t present, uint32_t solid);
