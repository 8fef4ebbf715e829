// A VTK image, or a rectilinear grid that is evenly spaced, as a volume.
#include "formats/read/samples.h"
#include "formats/read/vtk_dataset.h"

// Higher is better, and 0 is of no use. The arrays named vtkGhostType, vtkValidPointMask and so on are VTK's own marks.
static int rank_of(const VtkArray *array)
{
    if ((array->slot != VTK_POINT_DATA && array->slot != VTK_CELL_DATA) || array->components != 1)
        return 0;
    bool is_active = array->attribute == VTK_SCALARS || array->attribute == VTK_COLORS;
    return 1 + 4 * (is_active || strncmp(array->name, "vtk", 3) != 0) + 2 * is_active + (array->slot == VTK_POINT_DATA);
}

// Returns whether the piece has the chosen array.
static bool keep_only(VtkPiece *piece, const VtkArray *chosen)
{
    bool found = false;
    for (size_t i = 0; i < piece->array_count; i++) {
        VtkArray *array = &piece->arrays[i];
        if (!found && array->slot == chosen->slot && array->components == 1 && strcmp(array->name, chosen->name) == 0)
            found = true;
        else if (array->slot == VTK_POINT_DATA || array->slot == VTK_CELL_DATA)
            array->slot = VTK_UNUSED;
    }
    return found;
}

bool vtk_choose_samples(VtkDataset *dataset, Error *err)
{
    if (!vtk_is_volume(dataset))
        return true;
    const VtkArray *best = NULL;
    size_t candidates = 0;
    for (size_t i = 0; dataset->piece_count && i < dataset->pieces->array_count; i++) {
        const VtkArray *array = &dataset->pieces->arrays[i];
        candidates += array->slot == VTK_POINT_DATA || array->slot == VTK_CELL_DATA;
        if (rank_of(array) > (best ? rank_of(best) : 0))
            best = array;
    }
    if (!best)
        return error_set(err, ERROR_UNREADABLE, "a volume needs an array with one number for each point or cell%s",
                         candidates ? "; save a magnitude or one component, such as with ParaView's Calculator" : "");
    if (candidates > 1)
        notes_add(&dataset->notes,
                  "of the file's %zu arrays, \"%s\" was read; for another, save it as the active scalars, or alone",
                  candidates, best->name);
    if (best->slot == VTK_CELL_DATA)
        notes_add(&dataset->notes, "the values are the cells', so each sample lies at a cell's centre");
    for (size_t i = 0; i < dataset->piece_count; i++)
        if (!keep_only(&dataset->pieces[i], best))
            return slice_fail(dataset->file, best->where, err, "not every piece has the array \"%s\"", best->name);
    return true;
}

// The indices of a piece's samples, or of all.
typedef struct SampleBox {
    int64_t first[3], end[3];
} SampleBox;

typedef struct VtkSamples {
    const VtkDataset *dataset;
    VtkSlot slot;
    Scalar type;
    SampleBox whole;
} VtkSamples;

static SampleBox box_of(const VtkPiece *piece, VtkSlot slot)
{
    SampleBox box;
    for (int axis = 0; axis < 3; axis++) {
        box.first[axis] = (int64_t)CLAMP(piece->extent[2 * axis], INT32_MIN, INT32_MAX);
        int64_t last = (int64_t)CLAMP(piece->extent[2 * axis + 1], INT32_MIN, INT32_MAX);
        box.end[axis] = MAX(last + (slot == VTK_POINT_DATA), box.first[axis]);
    }
    return box;
}

static size_t side_of(const SampleBox *box, int axis)
{
    return (size_t)(box->end[axis] - box->first[axis]);
}

static size_t count_of(const SampleBox *box)
{
    return side_of(box, 0) * side_of(box, 1) * side_of(box, 2);
}

static SampleBox join_boxes(const VtkDataset *dataset, VtkSlot slot)
{
    SampleBox whole = box_of(dataset->pieces, slot);
    for (size_t i = 1; i < dataset->piece_count; i++) {
        SampleBox box = box_of(&dataset->pieces[i], slot);
        for (int axis = 0; axis < 3; axis++) {
            whole.first[axis] = MIN(whole.first[axis], box.first[axis]);
            whole.end[axis] = MAX(whole.end[axis], box.end[axis]);
        }
    }
    return whole;
}

// The first piece sets the origin and the spacing, which all must keep to within a hundredth of a cell.
static bool read_coordinates(VtkDataset *dataset, const VtkPiece *piece, int axis, Error *err)
{
    VtkArray *array = vtk_find_array(piece, VTK_X_COORDINATES + axis);
    if (!array || array->components != 1)
        return error_set(err, ERROR_UNREADABLE, "the rectilinear grid has no %c coordinates", 'x' + axis);
    SampleBox box = box_of(piece, VTK_POINT_DATA);
    size_t count = side_of(&box, axis);
    double *places = NULL, *origin = &dataset->origin[axis], *spacing = &dataset->spacing[axis];
    bool ok = vtk_array_expect(dataset, array, count, err) && mem_reserve(&places, count, err) &&
              values_read_as(array->values, array->type, count, SCALAR_DOUBLE, places, err);
    if (ok && piece == dataset->pieces && count > 1) {
        *spacing = (places[count - 1] - places[0]) / (double)(count - 1);
        *origin = places[0] - *spacing * (double)box.first[axis];
    }
    for (size_t i = 0; ok && count > 1 && i < count; i++)
        ok =
            fabs(*origin + *spacing * ((double)box.first[axis] + (double)i) - places[i]) <= fabs(*spacing) / 100 ||
            slice_fail(
                dataset->file, array->where, err,
                "the grid's %c coordinates are not evenly spaced; save it as a .vti after ParaView's Resample To Image",
                'x' + axis);
    mem_free(places);
    return ok;
}

// The columns of the direction matrix are the axes.
static Grid place_grid(const VtkSamples *samples)
{
    const VtkDataset *dataset = samples->dataset;
    Grid grid = {.origin = vec3(dataset->origin[0], dataset->origin[1], dataset->origin[2]), .type = samples->type};
    for (int axis = 0; axis < 3; axis++) {
        const double *column = &dataset->direction[axis];
        double first = (double)samples->whole.first[axis] + (samples->slot == VTK_CELL_DATA ? 0.5 : 0);
        grid.samples[axis] = volume_side(side_of(&samples->whole, axis));
        grid.axes[axis] = vec3_scale(vec3(column[0], column[3], column[6]), dataset->spacing[axis]);
        grid.origin = vec3_add_scaled(grid.origin, grid.axes[axis], first);
    }
    return grid;
}

static bool paste_piece(const VtkSamples *samples, const VtkPiece *piece, char *to, Error *err)
{
    const VtkArray *array = vtk_find_array(piece, samples->slot);
    SampleBox box = box_of(piece, samples->slot), whole = samples->whole;
    size_t size = scalar_size(samples->type), row_bytes = side_of(&box, 0) * size;
    char *rows = mem_alloc(array->count, size, err);
    bool ok = rows && values_read_as(array->values, array->type, array->count, samples->type, rows, err);
    const char *from = rows;
    for (int64_t z = box.first[2]; ok && z < box.end[2]; z++) {
        for (int64_t y = box.first[1]; y < box.end[1]; y++, from += row_bytes) {
            size_t row = (size_t)(z - whole.first[2]) * side_of(&whole, 1) + (size_t)(y - whole.first[1]);
            memcpy(to + (row * side_of(&whole, 0) + (size_t)(box.first[0] - whole.first[0])) * size, from, row_bytes);
        }
        ok = task_continue(err);
    }
    mem_free(rows);
    return ok;
}

static bool read_samples(void *context, void *to, size_t size, Error *err)
{
    const VtkSamples *samples = context;
    const VtkDataset *dataset = samples->dataset;
    const VtkArray *array = vtk_find_array(dataset->pieces, samples->slot);
    if (dataset->piece_count == 1)
        return values_read_as(array->values, array->type, array->count, samples->type, to, err);
    memset(to, 0, size); // Pieces may overlap, so their sizes do not prove that they leave no gap.
    for (size_t i = 0; i < dataset->piece_count; i++)
        if (!paste_piece(samples, &dataset->pieces[i], to, err))
            return false;
    return true;
}

static bool check_pieces(const VtkSamples *samples, Error *err)
{
    const VtkDataset *dataset = samples->dataset;
    size_t total = 0;
    for (size_t i = 0; i < dataset->piece_count; i++) {
        SampleBox box = box_of(&dataset->pieces[i], samples->slot);
        if (!vtk_array_expect(dataset, vtk_find_array(&dataset->pieces[i], samples->slot), count_of(&box), err))
            return false;
        total += count_of(&box);
    }
    return total >= count_of(&samples->whole) ||
           error_set(err, ERROR_UNREADABLE, "the pieces' extents leave gaps in the volume");
}

bool vtk_to_volume(VtkDataset *dataset, bool may_borrow, Asset *out, Error *err)
{
    VtkSlot slot = vtk_find_array(dataset->pieces, VTK_POINT_DATA) ? VTK_POINT_DATA : VTK_CELL_DATA;
    const VtkArray *array = vtk_find_array(dataset->pieces, slot);
    assert(array);
    VtkSamples samples = {dataset, slot, array->type, join_boxes(dataset, slot)};
    for (size_t i = 0; i < dataset->piece_count; i++) {
        samples.type = vtk_find_array(&dataset->pieces[i], slot)->type == samples.type ? samples.type : SCALAR_DOUBLE;
        for (int axis = 0; dataset->shape == VTK_RECTILINEAR_GRID && axis < 3; axis++)
            if (!read_coordinates(dataset, &dataset->pieces[i], axis, err))
                return false;
    }
    VolumeLayout layout = {.grid = place_grid(&samples)};
    size_t size;
    if (!volume_layout_bytes(&layout, &size, err) || !check_pieces(&samples, err))
        return false;
    if (dataset->piece_count > 1 || array->values.encoding == ENCODING_TEXT)
        return volume_from_source(&layout, read_samples, &samples, out, err);
    Values body = array->values;
    body.rest = slice_head(body.rest, size);
    layout.is_big_endian = body.encoding == ENCODING_BIG_ENDIAN;
    return volume_from_bytes(&layout, body, may_borrow && !array->decoded, out, err);
}
