// What a VTK file holds, in its legacy or its XML form, and how that becomes an asset. The cells and their numbers are
// those of "VTK File Formats", in VTK's documentation. All reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/read/values.h"

enum { VTK_MOST_ARRAYS = 4096 }; // In a piece.

typedef enum VtkShape { VTK_POINT_SET, VTK_STRUCTURED_GRID, VTK_IMAGE, VTK_RECTILINEAR_GRID } VtkShape;

// What an array is to its piece.
typedef enum VtkSlot {
    VTK_UNUSED,
    VTK_POINTS,
    VTK_POINT_DATA,
    VTK_CELL_DATA,
    VTK_X_COORDINATES,
    VTK_Y_COORDINATES,
    VTK_Z_COORDINATES,
    VTK_CELL_TYPES,
    // Each list of cells' points has its offsets in the next slot. If it has none, each cell starts with its length.
    VTK_POLYGONS,
    VTK_POLYGON_OFFSETS,
    VTK_STRIPS,
    VTK_STRIP_OFFSETS,
    VTK_CELLS,
    VTK_CELL_OFFSETS,
} VtkSlot;

typedef enum VtkAttribute { VTK_PLAIN, VTK_SCALARS, VTK_COLORS, VTK_NORMALS, VTK_UVS } VtkAttribute;

typedef struct VtkArray {
    char name[64];
    VtkSlot slot;
    VtkAttribute attribute;
    Scalar type;
    bool is_bits; // Eight numbers to a byte, the highest bit first.
    size_t components;
    size_t count;      // Of numbers, all of which `values` is known to hold.
    Values values;     // In the file, or in `decoded`.
    void *decoded;     // A mem_alloc() block, or NULL.
    const char *where; // In the file, for messages.
} VtkArray;

typedef struct VtkPiece {
    size_t point_count; // Of a dataset that lists its points.
    double extent[6];   // Of one that does not: the first and last index along x, then y, then z.
    VtkArray *arrays;
    size_t array_count;
} VtkPiece;

// Starts as VTK_DATASET().
typedef struct VtkDataset {
    Slice file;
    VtkShape shape;
    double origin[3], spacing[3], direction[9];
    VtkPiece *pieces;
    size_t piece_count;
    bool has_lines;
    Notes notes;
} VtkDataset;

#define VTK_DATASET(text) ((VtkDataset){.file = (text), .spacing = {1, 1, 1}, .direction = {1, 0, 0, 0, 1, 0, 0, 0, 1}})

static inline bool vtk_is_volume(const VtkDataset *dataset)
{
    return dataset->shape >= VTK_IMAGE;
}

static inline Slice vtk_array_name(const VtkArray *array)
{
    return slice_of_text(array->name);
}

MUST_USE VtkPiece *vtk_add_piece(VtkDataset *dataset, Error *err);

// Appends a copy to the last piece. The result is valid until the next is added.
MUST_USE VtkArray *vtk_add_array(VtkDataset *dataset, VtkArray array, Error *err);

// The first in that slot, or NULL.
VtkArray *vtk_find_array(const VtkPiece *piece, VtkSlot slot);

// Makes an array's values the `count` numbers in a mem_alloc() block, which it takes over.
void vtk_array_adopt(VtkArray *array, void *numbers, size_t count, ValueEncoding encoding);

// Fails unless the array has that many tuples. Bits become bytes.
MUST_USE bool vtk_array_expect(const VtkDataset *dataset, VtkArray *array, size_t tuples, Error *err);

// For a failure to read the array's values: names it, if the error cannot give a place in the file. Returns false.
bool vtk_array_blame(const VtkArray *array, Error *err);

// Leaves each piece of a volume one array of point or cell data, and makes the rest unused. It looks at no values,
// and leaves other datasets alone.
MUST_USE bool vtk_choose_samples(VtkDataset *dataset, Error *err);

// Comes after that. On failure the caller frees the asset.
MUST_USE bool vtk_to_asset(VtkDataset *dataset, bool may_borrow, Asset *out, Error *err);

// Its two halves.
MUST_USE bool vtk_to_volume(VtkDataset *dataset, bool may_borrow, Asset *out, Error *err);
MUST_USE bool vtk_to_model(VtkDataset *dataset, Asset *out, Error *err);

void vtk_dataset_free(VtkDataset *dataset);

// Reads an XML file from the records of its tags (see xml.h).
MUST_USE bool vtk_xml_read_records(Slice file, Bytes records, bool may_borrow, Asset *out, Error *err);
