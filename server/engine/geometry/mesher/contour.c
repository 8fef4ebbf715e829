#include "geometry/mesher/contour.h"

#include <stdlib.h>

typedef struct Segments {
    uint32_t solid;
    CellEdge next[CELL_POINTS][3]; // For the edge at [start][axis]; its length is 0 where no segment starts.
} Segments;

static bool has(uint32_t mask, int point)
{
    return mask >> point & 1;
}

static CellEdge edge_between(int from, int to)
{
    int gap = abs(to - from), axis = (gap >= 3) + (gap >= 9);
    return (CellEdge){(uint8_t)MIN(from, to), (uint8_t)axis, (uint8_t)cell_point_coordinate(gap, axis)};
}

// Around a polygon, without dividing.
static int after(int corner, int count)
{
    return corner + 1 < count ? corner + 1 : 0;
}

static void cut_off_solid_runs(Segments *segments, const int *polygon, int count)
{
    for (int before = 0; before < count; before++) {
        int last = after(before, count);
        if (has(segments->solid, polygon[before]) || !has(segments->solid, polygon[last]))
            continue;
        CellEdge entry = edge_between(polygon[before], polygon[last]);
        while (has(segments->solid, polygon[after(last, count)]))
            last = after(last, count);
        segments->next[entry.start][entry.axis] = edge_between(polygon[last], polygon[after(last, count)]);
    }
}

// A face is four squares if it has its centre, and else one polygon through the points that it has.
static void trace_face(Segments *segments, uint32_t present, int axis, bool high)
{
    static const int strides[] = {1, 3, 9};
    static const int ring[8][2] = {{-1, -1}, {0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}};
    int centre = cell_point(1, 1, 1) + (high ? strides[axis] : -strides[axis]);
    int across = strides[(axis + (high ? 1 : 2)) % 3], upward = strides[(axis + (high ? 2 : 1)) % 3];
    int rim[8], count = 0;
    for (int i = 0; i < 8; i++) {
        int point = centre + ring[i][0] * across + ring[i][1] * upward;
        if (has(present, point))
            rim[count++] = point;
    }
    if (!has(present, centre)) {
        cut_off_solid_runs(segments, rim, count);
        return;
    }
    for (int corner = 0; corner < 8; corner += 2)
        cut_off_solid_runs(segments, (int[]){rim[(corner + 7) % 8], rim[corner], rim[corner + 1], centre}, 4);
}

Contour contour_trace(uint32_t present, uint32_t solid)
{
    assert((solid & ~present) == 0);
    Segments segments = {.solid = solid};
    for (int face = 0; face < 6; face++)
        trace_face(&segments, present, face / 2, face % 2);

    Contour contour = {0};
    int count = 0;
    for (int i = 0; i < 3 * CELL_POINTS; i++) {
        for (CellEdge *link = &segments.next[i / 3][i % 3]; link->length;) {
            assert(count < CELL_MOST_CROSSINGS);
            CellEdge edge = contour.edges[count++] = *link;
            link->length = 0;
            link = &segments.next[edge.start][edge.axis];
        }
        if (count > contour.loop_start[contour.loop_count])
            contour.loop_start[++contour.loop_count] = count;
    }
    return contour;
}
