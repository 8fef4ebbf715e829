#include "library/arrays.h"

#include <limits.h>

#include "formats/import/pixels.h"
#include "formats/read/image.h"
#include "formats/read/model_asset.h"
#include "formats/spans.h"
#include "formats/volume_asset.h"

_Static_assert((int)ISOFORGE_FLOAT64 == SCALAR_DOUBLE && (int)ISOFORGE_INT8 == SCALAR_INT8 &&
                   (int)ISOFORGE_UINT64 == SCALAR_UINT64,
               "the public types are in the engine's order");

static bool check_numbers(const isoforge_array *array, const char *what, Error *err)
{
    if ((unsigned)array->type >= SCALAR_COUNT)
        return error_set(err, ERROR_INVALID, "the %s have the type %d, which is no isoforge_type", what, array->type);
    return array->data || error_set(err, ERROR_INVALID, "the %s have no data", what);
}

static bool check_faces(const isoforge_array *faces, Error *err)
{
    if (faces->size[0] < 3 || faces->size[1] == 0)
        return error_set(err, ERROR_INVALID, "a mesh needs faces of 3 or more corners, not %zu faces of %zu",
                         faces->size[1], faces->size[0]);
    if (faces->size[1] > MODEL_MOST_CORNERS / faces->size[0])
        return error_set(err, ERROR_TOO_LARGE, "the faces pass the limit of %d corners", MODEL_MOST_CORNERS);
    return check_numbers(faces, "faces", err);
}

bool arrays_check(const isoforge_input *input, AssetType type, Error *err)
{
    size_t columns = input->array.size[0], rows = input->array.size[1];
    if (type == ASSET_VOLUME)
        return check_numbers(&input->array, "samples", err);
    if (type == ASSET_IMAGE) {
        if (MIN(columns, rows) == 0 || MAX(columns, rows) > IMAGE_MOST_SIDE)
            return error_set(err, ERROR_INVALID, "an image has 1 to %d pixels along each side, not %zu by %zu",
                             IMAGE_MOST_SIDE, columns, rows);
        return check_numbers(&input->array, "pixels", err);
    }
    if (type == ASSET_MESH) {
        if (columns != 3 && columns != 6)
            return error_set(err, ERROR_INVALID, "a vertex has 3 numbers, or 6 with a colour, not %zu", columns);
        return check_numbers(&input->array, "vertices", err) && check_faces(&input->faces, err) &&
               model_admit(rows, input->faces.size[1], err);
    }
    if (columns != 3 && columns != 4 && columns != 6 && columns != 7)
        return error_set(err, ERROR_INVALID,
                         "a particle has x, y, z, then optionally a radius, then optionally red, green, blue; "
                         "these have %zu numbers each",
                         columns);
    return check_numbers(&input->array, "particles", err) && model_admit(rows, 0, err);
}

Bytes table_bytes(const isoforge_array *table)
{
    return (Bytes){table->data, table->size[0] * table->size[1] * scalar_size((Scalar)table->type)};
}

static bool borrow_volume(const isoforge_input *input, Asset *out, Error *err)
{
    const double *origin = input->origin;
    Grid grid = {
        .data = input->array.data, .type = (Scalar)input->array.type, .origin = vec3(origin[0], origin[1], origin[2])};
    bool has_axes = false;
    for (int i = 0; i < 3; i++) {
        grid.samples[i] = (int)MIN(input->array.size[i], INT_MAX);
        grid.axes[i] = vec3(input->axes[i][0], input->axes[i][1], input->axes[i][2]);
        has_axes |= vec3_length(grid.axes[i]) != 0;
    }
    for (int i = 0; !has_axes && i < 3; i++)
        grid.axes[i].at[i] = 1;
    return asset_borrow_volume(grid, out, err);
}

typedef struct ArrayReading {
    const isoforge_input *input;
    unsigned roles;
    Model model;
} ArrayReading;

static bool read_points(void *context, Span span)
{
    ArrayReading *reading = context;
    const isoforge_array table = reading->input->array;
    const size_t columns = table.size[0];
    for (size_t point = span.first; point < span.end; point++) {
        double row[7] = {0}, values[ROLE_NONE];
        for (size_t column = 0; column < columns; column++)
            row[column] = scalar_get((Scalar)table.type, table.data, (ptrdiff_t)(point * columns + column));
        memcpy(&values[ROLE_X], row, sizeof(double[3]));
        memcpy(&values[ROLE_RED], row + columns - 3, sizeof(double[3]));
        values[ROLE_RADIUS] = row[3];
        const char *problem = model_set_point(&reading->model, point, reading->roles, values);
        if (problem)
            return error_set(span.err, ERROR_INVALID, "row %zu: %s", point, problem);
    }
    return true;
}

static bool read_faces(void *context, Span span)
{
    const ArrayReading *reading = context;
    const isoforge_array table = reading->input->faces;
    const Model *model = &reading->model;
    for (size_t face = span.first; face < span.end; face++) {
        size_t end = (face + 1) * table.size[0];
        model->face_ends[face] = (uint32_t)end;
        for (size_t corner = face * table.size[0]; corner < end; corner++) {
            double point = scalar_get((Scalar)table.type, table.data, (ptrdiff_t)corner);
            if (!(point >= 0 && point < (double)model->point_count) || point != (uint32_t)point)
                return error_set(span.err, ERROR_INVALID,
                                 "face %zu names vertex %.15g, but there are %zu vertices, numbered from 0", face,
                                 point, model->point_count);
            model->corner_points[corner] = (uint32_t)point;
        }
    }
    return true;
}

static bool add_faces(ArrayReading *reading, Error *err)
{
    Model *model = &reading->model;
    model->face_count = reading->input->faces.size[1];
    model->corner_count = model->face_count * reading->input->faces.size[0];
    return mem_reserve(&model->face_ends, model->face_count, err) &&
           mem_reserve(&model->corner_points, model->corner_count, err) &&
           spans_for(model->face_count, SPAN_ITEMS, read_faces, reading, err);
}

bool arrays_read(const isoforge_input *input, AssetType type, Asset *out, Error *err)
{
    if (type == ASSET_VOLUME)
        return borrow_volume(input, out, err);
    size_t columns = input->array.size[0];
    if (type == ASSET_IMAGE)
        return asset_copy_image(
            &(Raster){(int)columns, (int)input->array.size[1], 1, (Scalar)input->array.type, (void *)input->array.data},
            out, err);
    ArrayReading reading = {
        .input = input,
        .roles = ROLES_POSITION | (columns % 3 ? 1 << ROLE_RADIUS : 0) | (columns >= 6 ? ROLES_COLOR : 0),
        .model.point_count = input->array.size[1],
    };
    bool ok = model_alloc_points(&reading.model, reading.roles, err) &&
              spans_for(reading.model.point_count, SPAN_ITEMS, read_points, &reading, err) &&
              (type != ASSET_MESH || add_faces(&reading, err)) && model_to_asset(&reading.model, out, err);
    model_free(&reading.model);
    return ok;
}
