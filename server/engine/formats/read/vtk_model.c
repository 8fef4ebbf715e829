// A VTK dataset that lists its points: a mesh if its cells are a surface, and otherwise particles.
#include "formats/read/model_asset.h"
#include "formats/read/points.h"
#include "formats/read/roles.h"
#include "formats/read/vtk_dataset.h"

typedef enum CellForm {
    CELL_VERTEX,
    CELL_LINE,
    CELL_POLYGON,
    CELL_PIXEL,
    CELL_STRIP,
    CELL_CURVED_TRIANGLE,
    CELL_CURVED_QUAD,
    CELL_CURVED_POLYGON,
    CELL_SOLID
} CellForm;

enum { CELLS_OF_SURFACES = (1 << CELL_SOLID) - (1 << CELL_POLYGON), CELLS_CURVED = 7 << CELL_CURVED_TRIANGLE };

// By the numbers in vtkCellType.h.
static CellForm form_of(uint32_t type)
{
    switch (type) {
    case 0 ... 2:
        return CELL_VERTEX;
    case 3:
    case 4:
    case 21:
    case 35:
    case 68:
    case 75:
        return CELL_LINE;
    case 5:
    case 7:
    case 9:
        return CELL_POLYGON;
    case 6:
        return CELL_STRIP;
    case 8:
        return CELL_PIXEL;
    case 22:
    case 34:
    case 69:
    case 76:
        return CELL_CURVED_TRIANGLE;
    case 23:
    case 28:
    case 30:
    case 70:
    case 77:
        return CELL_CURVED_QUAD;
    case 36:
        return CELL_CURVED_POLYGON;
    default:
        return CELL_SOLID;
    }
}

typedef struct IndexList {
    const VtkArray *array; // NULL if the piece has none.
    uint32_t *items;
    size_t count;
} IndexList;

static bool read_index_span(void *context, Values *values, Span span)
{
    const IndexList list = *(const IndexList *)context;
    size_t i = span.first;
    if (values->encoding != ENCODING_TEXT && scalar_is_integer(list.array->type)) {
        Values from = *values;
        WITH_SCALAR(list.array->type, {
            for (; i < span.end; i++, from.rest.at += sizeof(Number)) {
                uint64_t index = (uint64_t)(Number)scalar_bits(from.rest.at, sizeof(Number), from.encoding);
                if (index > INT32_MAX)
                    break;
                list.items[i] = (uint32_t)index;
            }
        });
        *values = from;
    }
    for (double index; i < span.end; i++) {
        if (!values_next(values, list.array->type, &index, span.err))
            return false;
        if (!(index >= 0 && index <= INT32_MAX) || (list.items[i] = (uint32_t)index) != index)
            return values_fail(values, span.err, "a cell has a number that is negative, too large or not whole");
    }
    return true;
}

static bool read_indices(const VtkPiece *piece, VtkSlot slot, IndexList *out, Error *err)
{
    const VtkArray *array = vtk_find_array(piece, slot);
    *out = (IndexList){array, NULL, array ? array->count : 0};
    if (!array)
        return true;
    Values values = array->values;
    return (mem_reserve(&out->items, out->count, err) &&
            values_read_rows(&values, (Rows){out->count, scalar_size(array->type), 1, read_index_span, out}, err)) ||
           vtk_array_blame(array, err);
}

// The forms of all cells, as bits.
static bool find_forms(const VtkDataset *dataset, unsigned *forms, Error *err)
{
    bool ok = true;
    *forms = (unsigned)dataset->has_lines << CELL_LINE;
    for (size_t i = 0; ok && i < dataset->piece_count; i++) {
        const VtkPiece *piece = &dataset->pieces[i];
        const VtkArray *polygons = vtk_find_array(piece, VTK_POLYGONS), *strips = vtk_find_array(piece, VTK_STRIPS);
        *forms |= (polygons && polygons->count) << CELL_POLYGON | (strips && strips->count) << CELL_STRIP;
        IndexList types;
        ok = read_indices(piece, VTK_CELL_TYPES, &types, err);
        for (size_t cell = 0; ok && cell < types.count; cell++)
            *forms |= 1u << form_of(types.items[cell]);
        mem_free(types.items);
    }
    return ok;
}

// One list of a piece's cells, on its way to the model.
typedef struct VtkCells {
    const VtkDataset *dataset;
    IndexList points, offsets, types;
    CellForm form; // Where there are no types.
    uint32_t first_point;
    size_t point_count;
    Model *model;
} VtkCells;

ALWAYS_INLINE void add_face(const VtkCells *list, const uint32_t *points, size_t count)
{
    Model *model = list->model;
    if (count < 3)
        return;
    for (size_t i = 0; i < count; i++)
        model->corner_points[model->corner_count + i] = list->first_point + points[i];
    model->corner_count += count;
    model->face_ends[model->face_count++] = (uint32_t)model->corner_count;
}

// A curved cell lists its corners first. A strip's triangles with a point twice only stitch it together.
ALWAYS_INLINE void add_cell(const VtkCells *list, CellForm form, const uint32_t *at, size_t count)
{
    if (form == CELL_PIXEL && count == 4) {
        add_face(list, (uint32_t[]){at[0], at[1], at[3], at[2]}, 4);
    } else if (form == CELL_STRIP) {
        for (size_t i = 0; i + 2 < count; i++)
            if (at[i] != at[i + 1] && at[i] != at[i + 2] && at[i + 1] != at[i + 2])
                add_face(list, (uint32_t[]){at[i + i % 2], at[i + 1 - i % 2], at[i + 2]}, 3);
    } else if (form >= CELL_POLYGON) {
        size_t corners = form == CELL_CURVED_TRIANGLE  ? 3
                         : form == CELL_CURVED_QUAD    ? 4
                         : form == CELL_CURVED_POLYGON ? count / 2
                                                       : count;
        add_face(list, at, MIN(count, corners));
    }
}

#define refuse_cells(list, err, ...) slice_fail((list)->dataset->file, (list)->points.array->where, err, __VA_ARGS__)

static bool add_cells(const VtkCells *list, Error *err)
{
    const IndexList points = list->points, offsets = list->offsets, types = list->types;
    size_t cell = 0;
    for (size_t start = 0, end; offsets.array ? cell < offsets.count : start < points.count; start = end, cell++) {
        end = offsets.array ? offsets.items[cell] : start + 1 + points.items[start];
        start += !offsets.array;
        if (end < start || end > points.count)
            return refuse_cells(list, err, "cell %zu lies outside this list of cells' points", cell);
        for (size_t i = start; i < end; i++)
            if (points.items[i] >= list->point_count)
                return refuse_cells(list, err, "cell %zu uses point %u, but there are %zu, counted from 0", cell,
                                    points.items[i], list->point_count);
        add_cell(list, cell < types.count ? form_of(types.items[cell]) : list->form, &points.items[start], end - start);
        if (cell % SPAN_ITEMS == 0 && !task_continue(err))
            return false;
    }
    return list->form != CELL_VERTEX || cell == types.count ||
           refuse_cells(list, err, "there are %zu cells, but %zu cell types", cell, types.count);
}

static bool read_cells(VtkCells list, const VtkPiece *piece, VtkSlot slot, bool has_strips, Error *err)
{
    const VtkArray *array = vtk_find_array(piece, slot);
    if (!array)
        return true;
    Model *model = list.model;
    size_t most = (has_strips ? 3 : 1) * array->count;
    list.form = slot == VTK_POLYGONS ? CELL_POLYGON : slot == VTK_STRIPS ? CELL_STRIP : CELL_VERTEX;
    bool ok = model_admit(model->point_count, model->face_count + most / 3 + 1, err) &&
              read_indices(piece, slot, &list.points, err) && read_indices(piece, slot + 1, &list.offsets, err) &&
              (slot != VTK_CELLS || read_indices(piece, VTK_CELL_TYPES, &list.types, err)) &&
              mem_reserve(&model->corner_points, model->corner_count + most, err) &&
              mem_reserve(&model->face_ends, model->face_count + most / 3, err) && add_cells(&list, err);
    mem_free(list.points.items);
    mem_free(list.offsets.items);
    mem_free(list.types.items);
    return ok;
}

static bool read_faces(const VtkDataset *dataset, bool has_strips, Model *model, Error *err)
{
    VtkCells list = {dataset, .model = model};
    for (size_t i = 0; i < dataset->piece_count; i++) {
        const VtkPiece *piece = &dataset->pieces[i];
        list.point_count = piece->point_count;
        if (!read_cells(list, piece, VTK_POLYGONS, false, err) || !read_cells(list, piece, VTK_STRIPS, true, err) ||
            !read_cells(list, piece, VTK_CELLS, has_strips, err))
            return false;
        list.first_point += (uint32_t)piece->point_count;
    }
    return true;
}

// Pieces nearly always list their arrays in one order, so the search starts at the same place.
static VtkArray *find_counterpart(const VtkPiece *piece, const VtkArray *array, size_t place)
{
    for (size_t i = 0; i < piece->array_count; i++) {
        VtkArray *other = &piece->arrays[(place + i) % piece->array_count];
        if (other->slot == array->slot && other->components == array->components &&
            (array->slot == VTK_POINTS || strcmp(other->name, array->name) == 0))
            return other;
    }
    return NULL;
}

// Makes an array of the first piece hold a tuple for each point of every piece.
static bool join_pieces(const VtkDataset *dataset, VtkArray *array, size_t point_count, Error *err)
{
    const VtkPiece *first = dataset->pieces;
    Scalar type = array->type;
    for (const VtkPiece *piece = first; piece < first + dataset->piece_count; piece++) {
        VtkArray *part = find_counterpart(piece, array, (size_t)(array - first->arrays));
        if (!part)
            return slice_fail(dataset->file, array->where, err, "not every piece has the array \"%s\"", array->name);
        if (!vtk_array_expect(dataset, part, piece->point_count, err) || !task_continue(err))
            return false;
        type = part->type == type ? type : SCALAR_DOUBLE;
    }
    if (dataset->piece_count == 1)
        return true;
    size_t count = point_count * array->components;
    char *numbers = mem_alloc(count, scalar_size(type), err), *to = numbers;
    bool ok = numbers;
    for (const VtkPiece *piece = first; ok && piece < first + dataset->piece_count; piece++) {
        const VtkArray *part = find_counterpart(piece, array, (size_t)(array - first->arrays));
        ok = values_read_as(part->values, part->type, part->count, type, to, err);
        to += part->count * scalar_size(type);
    }
    array->type = type;
    if (numbers)
        vtk_array_adopt(array, numbers, count, ENCODING_LITTLE_ENDIAN);
    return ok;
}

// Reads a tuple for each point into the roles that start at `first`.
static bool read_tuples(const VtkArray *array, ValueRole first, Model *model, Error *err)
{
    size_t size = scalar_size(array->type);
    PointLayout layout = {.row_size = array->components * size, .field_count = array->components};
    for (size_t i = 0; i < array->components; i++)
        layout.fields[i] = (struct PointField){first + i, array->type, i * size};
    if (first == ROLE_RED)
        model->color_scale = scalar_color_scale(array->type);
    Values values = array->values;
    return model_alloc_points(model, ((1u << array->components) - 1) << first, err) &&
           points_read(&values, &layout, model, err);
}

// VTK shows scalars of three or four bytes as they are.
static bool is_declared_color(const VtkArray *array)
{
    return (array->components == 3 || array->components == 4) &&
           (array->attribute == VTK_COLORS || (array->attribute == VTK_SCALARS && array->type == SCALAR_UINT8));
}

// What a mesh still lacks and the array can give, or ROLE_NONE. A third texture coordinate falls on the role of red,
// which means nothing alone.
static ValueRole role_on_mesh(const VtkArray *array, const Model *model)
{
    Slice name = vtk_array_name(array);
    size_t components = array->components;
    if (!model->normals && components == 3 && (array->attribute == VTK_NORMALS || slice_is_any(name, "normal|normals")))
        return ROLE_NORMAL_X;
    if (!model->uvs && (components == 2 || components == 3) && array->attribute == VTK_UVS)
        return ROLE_U;
    bool is_color = is_declared_color(array) || role_of_array(name, components) == ROLE_RED;
    return !model->colors && is_color ? ROLE_RED : ROLE_NONE;
}

static bool read_point_data(const VtkDataset *dataset, VtkArray *array, Model *model, Error *err)
{
    ValueRole role = model->face_count ? role_on_mesh(array, model) : is_declared_color(array) ? ROLE_RED : ROLE_NONE;
    if (model->face_count && role == ROLE_NONE)
        return true;
    if (!join_pieces(dataset, array, model->point_count, err))
        return false;
    Values values = array->values;
    return (model->face_count ? read_tuples(array, role, model, err)
                              : points_read_array(&values, vtk_array_name(array), array->type, array->components, role,
                                                  model, err)) ||
           vtk_array_blame(array, err);
}

static bool read_points(const VtkDataset *dataset, Model *model, Error *err)
{
    const VtkPiece *first = dataset->pieces;
    VtkArray *points = vtk_find_array(first, VTK_POINTS);
    if (!points || points->components != 3)
        return slice_fail(dataset->file, points ? points->where : dataset->file.at, err,
                          "the dataset needs an array of points, with three components");
    if (!model_admit(model->point_count, model->face_count, err) ||
        !join_pieces(dataset, points, model->point_count, err))
        return false;
    if (!read_tuples(points, ROLE_X, model, err))
        return vtk_array_blame(points, err);
    const char *name = "Points";
    bool ok = model->face_count || model_name_position(model, slice_of_text(name), ROLE_X, 3, err);
    for (size_t i = 0; ok && i < first->array_count; i++)
        ok = first->arrays[i].slot != VTK_POINT_DATA || read_point_data(dataset, &first->arrays[i], model, err);
    return ok;
}

static void explain(VtkDataset *dataset, unsigned forms, bool is_mesh)
{
    Notes *notes = &dataset->notes;
    if (is_mesh && forms & CELLS_CURVED)
        notes_add(notes, "curved cells were read as flat, by their corners");
    if (is_mesh && forms & 1 << CELL_LINE)
        notes_add(notes, "the surface was read, and the lines beside it were not");
    if (forms & 1 << CELL_SOLID || dataset->shape == VTK_STRUCTURED_GRID)
        notes_add(notes,
                  "the points of this %s were read as particles; for a mesh, save it after ParaView's Extract "
                  "Surface, and for a volume, after Resample To Image",
                  forms & 1 << CELL_SOLID ? "grid of solid cells" : "structured grid");
    else if (!is_mesh && forms & 1 << CELL_LINE)
        notes_add(notes, "the points of the lines were read as particles");
}

bool vtk_to_model(VtkDataset *dataset, Asset *out, Error *err)
{
    if (!dataset->piece_count)
        return error_set(err, ERROR_UNREADABLE, "the dataset has no points");
    Model model = {0};
    for (size_t i = 0; i < dataset->piece_count && model.point_count <= MODEL_MOST_VERTICES; i++)
        model.point_count += dataset->pieces[i].point_count;
    unsigned forms = 0;
    bool ok = find_forms(dataset, &forms, err);
    if (ok && forms & CELLS_OF_SURFACES && !(forms & 1 << CELL_SOLID))
        ok = read_faces(dataset, forms & 1 << CELL_STRIP, &model, err);
    explain(dataset, forms, model.face_count);
    ok = ok && read_points(dataset, &model, err) && model_to_asset(&model, out, err);
    model_free(&model);
    return ok;
}
