#include "formats/read/lammps.h"

typedef struct SimulationBox {
    Vec3 corner, edges[3];
} SimulationBox;

// Each row is an axis's two bounds and a tilt: xy, xz, then yz. The bounds enclose the tilted box.
static SimulationBox box_from_bounds(double rows[3][4])
{
    SimulationBox box = {.edges = {[1].x = rows[0][2], [2].x = rows[1][2], [2].y = rows[2][2]}};
    for (int axis = 0; axis < 3; axis++) {
        double second = box.edges[1].at[axis], third = box.edges[2].at[axis];
        box.corner.at[axis] = rows[axis][0] - MIN(second, 0) - MIN(third, 0);
        box.edges[axis].at[axis] = rows[axis][1] - rows[axis][0] - fabs(second) - fabs(third);
    }
    return box;
}

// Each row is an edge, and one coordinate of the corner.
static SimulationBox box_from_edges(double rows[3][4])
{
    SimulationBox box;
    for (int axis = 0; axis < 3; axis++) {
        box.edges[axis] = vec3(rows[axis][0], rows[axis][1], rows[axis][2]);
        box.corner.at[axis] = rows[axis][3];
    }
    return box;
}

size_t lammps_stated_count(Slice head)
{
    Slice rest = {lammps_find(head, "ITEM: NUMBER OF ATOMS"), head.end};
    if (!rest.at)
        return SIZE_MAX;
    slice_line(&rest);
    size_t count;
    return slice_count(slice_word(&rest), &count) ? count : SIZE_MAX;
}

bool lammps_unscale(Slice file, Slice head, double *const axes[3], size_t count, Error *err)
{
    Slice rest = {lammps_find(head, LAMMPS_BOX), head.end};
    if (!rest.at)
        return true;
    Slice title = slice_line(&rest);
    int width = slice_contains(title, " abc") ? 4 : slice_contains(title, " xy") ? 3 : 2;
    double rows[3][4] = {0};
    for (int i = 0; i < 3 * width; i++)
        if (!slice_number(slice_word(&rest), &rows[i / width][i % width]))
            return slice_fail(file, title.at, err, "the box needs three rows of %d numbers", width);
    SimulationBox box = width == 4 ? box_from_edges(rows) : box_from_bounds(rows);
    for (size_t i = 0; i < count; i++) {
        Vec3 point = box.corner;
        for (int axis = 0; axis < 3; axis++)
            point = vec3_add_scaled(point, box.edges[axis], axes[axis][i]);
        if (!model_point_is_valid(point))
            return slice_fail(file, title.at, err, "in this box, " MODEL_BAD_POINT);
        for (int axis = 0; axis < 3; axis++)
            axes[axis][i] = point.at[axis];
    }
    return true;
}
