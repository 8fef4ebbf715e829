#include "geometry/mesher/cases.h"

#include "geometry/mesher/contour.h"

Case cases[CASE_COUNT];

static int side_of(CellEdge edge, int axis)
{
    return cell_point_coordinate(edge.start, axis) / 2;
}

static int counter_of(CellEdge edge)
{
    int dy = side_of(edge, 1), dz = side_of(edge, 2);
    return edge.axis == 0 ? COUNTER_X + dy + 2 * dz : edge.axis == 1 ? COUNTER_Y + dz : COUNTER_Z + dy;
}

static bool share_a_face(CellEdge a, CellEdge b)
{
    for (int axis = 0; axis < 3; axis++) {
        if (axis != a.axis && axis != b.axis && side_of(a, axis) == side_of(b, axis))
            return true;
    }
    return false;
}

// A diagonal that lay in a face could meet its twin from the next cell, and make an edge with four triangles.
static bool fans_inside(const CellEdge *loop, int count, int apex)
{
    for (int step = 2; step < count - 1; step++) {
        if (share_a_face(loop[apex], loop[(apex + step) % count]))
            return false;
    }
    return true;
}

static void add_corner(Case *entry, CellEdge edge)
{
    // An edge on the cell's far side follows the near one in its line, if that is crossed too.
    int counter = counter_of(edge), after = side_of(edge, 0) && entry->advance[counter];
    int index = entry->index_count++, mirrored_index = index - index % 3 + (3 - index % 3) % 3;
    assert(entry->index_count < CASE_MOST_INDICES);
    entry->corners[index] = entry->mirrored_corners[mirrored_index] = (uint8_t)(counter | after << 3);
}

static void add_fan(Case *entry, const CellEdge *loop, int count)
{
    int apex = 0;
    while (!fans_inside(loop, count, apex))
        apex++;
    assert(apex < count);
    for (int step = 1; step < count - 1; step++) {
        add_corner(entry, loop[apex]);
        add_corner(entry, loop[(apex + step) % count]);
        add_corner(entry, loop[(apex + step + 1) % count]);
    }
}

static Case case_for(unsigned corners)
{
    uint32_t present = 0, solid = 0;
    for (int corner = 0; corner < 8; corner++) {
        int point = cell_point(corner << 1 & 2, corner & 2, corner >> 1 & 2);
        present |= 1u << point;
        solid |= (corners >> corner & 1) << point;
    }
    Contour contour = contour_trace(present, solid);
    Case entry = {0};
    for (int i = 0; i < contour.loop_start[contour.loop_count]; i++)
        entry.advance[counter_of(contour.edges[i])] |= !side_of(contour.edges[i], 0);
    for (const int *start = contour.loop_start; start < contour.loop_start + contour.loop_count; start++)
        add_fan(&entry, &contour.edges[start[0]], start[1] - start[0]);
    return entry;
}

__attribute__((constructor)) static void cases_generate(void)
{
    for (unsigned corners = 0; corners < CASE_NO_TRIANGLES; corners++) {
        cases[corners] = cases[corners | CASE_NO_TRIANGLES] = case_for(corners);
        cases[corners | CASE_NO_TRIANGLES].index_count = 0;
    }
}
