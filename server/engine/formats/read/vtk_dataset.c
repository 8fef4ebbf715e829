#include "formats/read/vtk_dataset.h"

#include "base/budget.h"
#include "formats/description.h"

VtkPiece *vtk_add_piece(VtkDataset *dataset, Error *err)
{
    if (!mem_reserve(&dataset->pieces, dataset->piece_count + 1, err))
        return NULL;
    dataset->pieces[dataset->piece_count] = (VtkPiece){0};
    return &dataset->pieces[dataset->piece_count++];
}

VtkArray *vtk_add_array(VtkDataset *dataset, VtkArray array, Error *err)
{
    assert(dataset->piece_count);
    VtkPiece *piece = &dataset->pieces[dataset->piece_count - 1];
    if (piece->array_count == VTK_MOST_ARRAYS) {
        error_set(err, ERROR_TOO_LARGE, "the dataset passes the limit of %d arrays", VTK_MOST_ARRAYS);
        return NULL;
    }
    if (!mem_reserve(&piece->arrays, piece->array_count + 1, err))
        return NULL;
    piece->arrays[piece->array_count] = array;
    return &piece->arrays[piece->array_count++];
}

VtkArray *vtk_find_array(const VtkPiece *piece, VtkSlot slot)
{
    for (size_t i = 0; i < piece->array_count; i++)
        if (piece->arrays[i].slot == slot)
            return &piece->arrays[i];
    return NULL;
}

void vtk_array_adopt(VtkArray *array, void *numbers, size_t count, ValueEncoding encoding)
{
    Slice all = {numbers, (char *)numbers + count * scalar_size(array->type)};
    mem_free(array->decoded);
    array->decoded = numbers;
    array->count = count;
    array->values = (Values){all, all, encoding};
}

static bool unpack_bits(void *context, Span span)
{
    const VtkArray *arrays = context;
    for (size_t i = span.first; i < span.end; i++)
        ((uint8_t *)arrays[1].decoded)[i] = (uint8_t)arrays[0].values.rest.at[i / 8] >> (7 - i % 8) & 1;
    return true;
}

bool vtk_array_expect(const VtkDataset *dataset, VtkArray *array, size_t tuples, Error *err)
{
    size_t count;
    if (__builtin_mul_overflow(tuples, array->components, &count) || count > SIZE_MAX / 2 ||
        (array->is_bits ? howmany(count, 8) : count) != array->count)
        return slice_fail(dataset->file, array->where, err, "the array \"%s\" has %zu %s, but needs %zu tuples of %zu",
                          array->name, array->count, array->is_bits ? "bytes of bits" : "numbers", tuples,
                          array->components);
    if (!array->is_bits)
        return true;
    VtkArray from_to[2] = {*array, {.decoded = budget_check(count, err) ? mem_alloc(count, 1, err) : NULL}};
    if (!from_to[1].decoded)
        return false;
    bool ok = spans_for(count, 4 * SPAN_ITEMS, unpack_bits, from_to, err);
    vtk_array_adopt(array, from_to[1].decoded, count, ENCODING_LITTLE_ENDIAN);
    array->is_bits = false;
    return ok;
}

bool vtk_array_blame(const VtkArray *array, Error *err)
{
    if (array->decoded && err->kind == ERROR_UNREADABLE) {
        Error cause = *err;
        return error_set(err, ERROR_UNREADABLE, "in the array \"%s\", %.400s", array->name, cause.detail);
    }
    return false;
}

bool vtk_to_asset(VtkDataset *dataset, bool may_borrow, Asset *out, Error *err)
{
    return (vtk_is_volume(dataset) ? vtk_to_volume(dataset, may_borrow, out, err) : vtk_to_model(dataset, out, err)) &&
           asset_add_notes(out, &dataset->notes, err);
}

void vtk_dataset_free(VtkDataset *dataset)
{
    for (size_t i = 0; i < dataset->piece_count; i++) {
        VtkPiece *piece = &dataset->pieces[i];
        for (size_t j = 0; j < piece->array_count; j++)
            mem_free(piece->arrays[j].decoded);
        mem_free(piece->arrays);
    }
    mem_free(dataset->pieces);
}
