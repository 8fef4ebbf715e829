// MetaImage volumes, .mha and .mhd ("MetaIO Documentation" in the ITK wiki).
#include "formats/read/sample_storage.h"

typedef enum MetaField {
    META_OBJECT,
    META_AXES,
    META_SIZES,
    META_TYPE,
    META_CHANNELS,
    META_SPACING,
    META_ELEMENT_SIZE,
    META_ORIGIN,
    META_MATRIX,
    META_ORIENTATION,
    META_UNITS,
    META_BINARY,
    META_BIG_ENDIAN,
    META_COMPRESSED,
    META_HEADER_SIZE,
    META_DATA_FILE,
    META_COUNT,
} MetaField;

static const char *const field_names[META_COUNT] = {
    "ObjectType",
    "NDims",
    "DimSize",
    "ElementType",
    "ElementNumberOfChannels",
    "ElementSpacing",
    "ElementSize",
    "Offset|Position|Origin",
    "TransformMatrix|Rotation|Orientation",
    "AnatomicalOrientation",
    "DistanceUnits",
    "BinaryData",
    "BinaryDataByteOrderMSB|ElementByteOrderMSB",
    "CompressedData",
    "HeaderSize",
    "ElementDataFile",
};

enum { MOST_AXES = 4 };

typedef struct MetaFields {
    Slice file;
    Slice values[META_COUNT]; // `at` is NULL for a field that is not given.
    size_t axes;
    bool is_from_itk;
    Error *err;
} MetaFields;

static bool refuse(const MetaFields *fields, MetaField field, const char *need)
{
    return header_refuse(fields->file, field_names[field], fields->values[field], need, fields->err);
}

// ElementDataFile is the last.
static bool collect_fields(MetaFields *fields, Slice *rest)
{
    while (!fields->values[META_DATA_FILE].at) {
        if (slice_is_empty(*rest))
            return refuse(fields, META_DATA_FILE, "LOCAL or a file's name");
        Slice line = slice_line(rest), name = slice_trim(slice_until(&line, '='));
        fields->is_from_itk |= slice_starts(name, "ITK_");
        for (MetaField field = 0; field < META_COUNT; field++)
            if (slice_is_any(name, field_names[field]))
                fields->values[field] = slice_trim(line);
    }
    return !fields->values[META_OBJECT].at || slice_is(fields->values[META_OBJECT], "Image") ||
           refuse(fields, META_OBJECT, "Image");
}

static bool read_sizes(MetaFields *fields, VolumeLayout *out)
{
    if (!slice_count(fields->values[META_AXES], &fields->axes) || fields->axes < 3 || fields->axes > MOST_AXES)
        return refuse(fields, META_AXES, "3, or 4 with time last");
    size_t sizes[MOST_AXES] = {[3] = 1};
    Slice rest = fields->values[META_SIZES];
    bool ok = rest.at;
    for (size_t axis = 0; ok && axis < fields->axes; axis++)
        ok = slice_count(slice_word(&rest), &sizes[axis]) && sizes[axis] > 0;
    if (!ok || !slice_is_empty(rest))
        return refuse(fields, META_SIZES, "a whole number above 0 for each axis");
    for (int axis = 0; axis < 3; axis++)
        out->grid.samples[axis] = volume_side(sizes[axis]);
    out->later_volumes = sizes[3] - 1;
    return !fields->values[META_CHANNELS].at || slice_is(fields->values[META_CHANNELS], "1") ||
           refuse(fields, META_CHANNELS, "1, for one value at each point in space");
}

// MET_LONG has 4 bytes on every system.
static bool read_type(const MetaFields *fields, Scalar *out)
{
    static const char *const names[SCALAR_COUNT] = {
        "MET_FLOAT",  "MET_DOUBLE",       "MET_CHAR",           "MET_UCHAR",     "MET_SHORT",
        "MET_USHORT", "MET_INT|MET_LONG", "MET_UINT|MET_ULONG", "MET_LONG_LONG", "MET_ULONG_LONG"};
    return scalar_among(fields->values[META_TYPE], names, out) ||
           refuse(fields, META_TYPE, "a type of number, such as MET_SHORT or MET_FLOAT");
}

// Leaves `out` as it is if the field is not given.
static bool read_numbers(const MetaFields *fields, MetaField field, size_t count, double *out)
{
    Slice rest = fields->values[field];
    bool ok = true;
    for (size_t i = 0; ok && rest.at && i < count; i++)
        ok = slice_number(slice_word(&rest), &out[i]) && fabs(out[i]) < 1e30;
    return (ok && slice_is_empty(rest)) ||
           refuse(fields, field, count > MOST_AXES ? "a direction for each axis" : "a number for each axis");
}

// The matrix lists each axis's direction in turn.
static bool read_placement(const MetaFields *fields, Grid *out)
{
    size_t count = fields->axes;
    double spacing[MOST_AXES] = {1, 1, 1}, origin[MOST_AXES] = {0}, matrix[MOST_AXES * MOST_AXES] = {0};
    for (size_t axis = 0; axis < count; axis++)
        matrix[axis * count + axis] = 1;
    if (!read_numbers(fields, fields->values[META_SPACING].at ? META_SPACING : META_ELEMENT_SIZE, count, spacing) ||
        !read_numbers(fields, META_ORIGIN, count, origin) || !read_numbers(fields, META_MATRIX, count * count, matrix))
        return false;
    for (size_t axis = 0; axis < 3; axis++) {
        const double *direction = &matrix[axis * count];
        out->axes[axis] = vec3_scale(vec3(direction[0], direction[1], direction[2]), spacing[axis]);
        out->origin.at[axis] = origin[axis];
    }
    return true;
}

// ITK's coordinates are always LPS, and the orientation that it writes only repeats the matrix. VTK writes ???.
static AssetSpace read_space(const MetaFields *fields)
{
    Slice orientation = fields->values[META_ORIENTATION];
    bool is_anatomical = fields->is_from_itk || (slice_size(orientation) == 3 && !slice_has(orientation, '?'));
    AssetSpace space = is_anatomical ? anatomical_space(false) : (AssetSpace){0};
    space.metres_per_unit = metres_in_unit(fields->values[META_UNITS]) ?: space.metres_per_unit;
    return space;
}

static bool read_flag(const MetaFields *fields, MetaField field, bool otherwise, bool *out)
{
    Slice value = fields->values[field];
    *out = value.at ? slice_is_any(value, "True|T|1") : otherwise;
    return !value.at || *out || slice_is_any(value, "False|F|0") || refuse(fields, field, "True or False");
}

static bool read_storage(const MetaFields *fields, SampleStorage *out)
{
    bool is_binary, is_compressed;
    if (!read_flag(fields, META_BINARY, true, &is_binary) || !read_flag(fields, META_COMPRESSED, false, &is_compressed))
        return false;
    out->is_text = !is_binary;
    out->codec = is_binary && is_compressed ? "zlib" : NULL;
    Slice header_size = fields->values[META_HEADER_SIZE];
    out->at_end = slice_is(header_size, "-1") && is_binary && !is_compressed;
    if (header_size.at && !out->at_end && !slice_count(header_size, &out->bytes))
        return refuse(fields, META_HEADER_SIZE, "a whole number, or -1 with raw data");
    if (slice_is(fields->values[META_DATA_FILE], "LOCAL"))
        out->bytes -= MIN(out->bytes, (size_t)(out->rest.at - fields->file.at)); // It counts from the file's start.
    else
        out->data_files = fields->values[META_DATA_FILE];
    return true;
}

static bool metaimage_read(const ReaderInput *input, Asset *out, Error *err)
{
    MetaFields fields = {.file = input->file, .err = err};
    VolumeLayout layout = {0};
    SampleStorage storage = {.rest = input->file};
    if (!collect_fields(&fields, &storage.rest) || !read_sizes(&fields, &layout) ||
        !read_type(&fields, &layout.grid.type) || !read_placement(&fields, &layout.grid) ||
        !read_flag(&fields, META_BIG_ENDIAN, false, &layout.is_big_endian) || !read_storage(&fields, &storage))
        return false;
    layout.space = read_space(&fields);
    return volume_from_storage(input, layout, &storage, out, err);
}

static bool metaimage_recognises(Slice file)
{
    Slice head = slice_head(file, READER_SNIFF_BYTES), first = slice_trim(slice_head(file, 64));
    return slice_is_any(slice_trim(slice_until(&first, '=')), "ObjectType|NDims|Comment") &&
           slice_contains(head, "DimSize");
}

const Reader metaimage_reader = {
    .extensions = "mha|mhd", .recognises = metaimage_recognises, .read_asset = metaimage_read};
