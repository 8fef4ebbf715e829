// NRRD volumes ("Definition of NRRD File Format", teem.sourceforge.net/nrrd/format.html).
#include "formats/read/nrrd_segments.h"
#include "formats/read/sample_storage.h"

typedef enum NrrdField {
    FIELD_TYPE,
    FIELD_DIMENSION,
    FIELD_SIZES,
    FIELD_ENCODING,
    FIELD_ENDIAN,
    FIELD_KINDS,
    FIELD_SPACINGS,
    FIELD_AXIS_MINS,
    FIELD_AXIS_MAXS,
    FIELD_CENTERS,
    FIELD_DIRECTIONS,
    FIELD_ORIGIN,
    FIELD_SPACE,
    FIELD_SPACE_UNITS,
    FIELD_UNITS,
    FIELD_LINE_SKIP,
    FIELD_BYTE_SKIP,
    FIELD_DATA_FILE,
    FIELD_COUNT,
} NrrdField;

static const char *const field_names[FIELD_COUNT] = {
    "type",
    "dimension",
    "sizes",
    "encoding",
    "endian",
    "kinds",
    "spacings",
    "axis mins|axismins",
    "axis maxs|axismaxs",
    "centers|centerings",
    "space directions|spacedirections",
    "space origin|spaceorigin",
    "space",
    "space units|spaceunits",
    "units",
    "line skip|lineskip",
    "byte skip|byteskip",
    "data file|datafile",
};

// Our own fields say where their solid is, as in "isoforge_inside:=above 0".
#define INSIDE_KEY "isoforge_inside:="

typedef struct NrrdFields {
    Slice file;
    Slice values[FIELD_COUNT]; // `at` is NULL for a field that is not given.
    size_t file_axes[3]; // Which of the file's axes are x, y and z. Of the others, one may be longer than a sample.
    Slice inside;
    Error *err;
} NrrdFields;

static bool refuse(const NrrdFields *fields, NrrdField field, const char *need)
{
    return header_refuse(fields->file, field_names[field], fields->values[field], need, fields->err);
}

static bool collect_fields(NrrdFields *fields, Slice *rest)
{
    Slice magic = slice_line(rest);
    if (!slice_starts(magic, "NRRD000") && !slice_is(magic, "NRRD00.01"))
        return slice_fail(fields->file, fields->file.at, fields->err, "a NRRD file starts with a line like NRRD0004");
    for (Slice line; !slice_is_empty(line = slice_line(rest));) {
        if (slice_starts(line, INSIDE_KEY))
            fields->inside = (Slice){line.at + strlen(INSIDE_KEY), line.end};
        if (slice_starts(line, "#") || slice_contains(line, ":="))
            continue;
        if (!slice_has(line, ':') && (!slice_is_empty(*rest) || fields->values[FIELD_DATA_FILE].at))
            return slice_fail(fields->file, line.at, fields->err,
                              "\"%.*s\" is not a NRRD field; an empty line must come before the data",
                              SLICE_SHOWN(line));
        Slice name = slice_trim(slice_until(&line, ':'));
        for (NrrdField field = 0; field < FIELD_COUNT; field++)
            if (slice_is_any(name, field_names[field]))
                fields->values[field] = slice_trim(line);
        if (slice_is_any(name, field_names[FIELD_DATA_FILE]) && slice_is(slice_word(&line), "LIST"))
            break;
    }
    return fields->values[FIELD_DATA_FILE].at || !slice_is_empty(*rest) || slice_fail_early(fields->file, fields->err);
}

// The field's entry for one axis: a word; or a vector in brackets or a text in quotes, which may hold spaces.
static Slice axis_entry(const NrrdFields *fields, NrrdField field, size_t file_axis)
{
    Slice rest = fields->values[field], entry = rest;
    for (size_t axis = 0; rest.at && axis <= file_axis; axis++) {
        slice_skip_blanks(&rest);
        entry = slice_take(&rest, '(')   ? slice_until(&rest, ')')
                : slice_take(&rest, '"') ? slice_until(&rest, '"')
                                         : slice_word(&rest);
    }
    return entry;
}

// Which of four long axes counts volumes, or 4 if the file does not say. ITK writes time as a fourth domain axis.
static int find_series_axis(const NrrdFields *fields, const size_t long_axes[4])
{
    for (int i = 3; i >= 0; i--)
        if (slice_is_any(axis_entry(fields, FIELD_KINDS, long_axes[i]), "list|time"))
            return i;
    bool ends_in_time = slice_is(axis_entry(fields, FIELD_KINDS, long_axes[3]), "domain") ||
                        (fields->values[FIELD_SPACE].at && slice_contains(fields->values[FIELD_SPACE], "time"));
    return ends_in_time ? 3 : 4;
}

static bool read_sizes(NrrdFields *fields, VolumeLayout *out)
{
    enum { MOST_AXES = 16 };
    size_t dimension, sizes[MOST_AXES], long_axes[MOST_AXES];
    int found = 0;
    if (!slice_count(fields->values[FIELD_DIMENSION], &dimension) || dimension < 3 || dimension > MOST_AXES)
        return refuse(fields, FIELD_DIMENSION, "3, or 4 with a time or list axis");
    for (size_t axis = 0; axis < dimension; axis++) {
        if (!slice_count(axis_entry(fields, FIELD_SIZES, axis), &sizes[axis]) || sizes[axis] == 0)
            return refuse(fields, FIELD_SIZES, "a whole number above 0 for each axis");
        if (sizes[axis] > 1)
            long_axes[found++] = axis;
    }
    if (found < 3 || !slice_is_empty(axis_entry(fields, FIELD_SIZES, dimension)))
        return refuse(fields, FIELD_SIZES, "three whole numbers, each at least 2");
    int series = found == 4 ? find_series_axis(fields, long_axes) : 3;
    if (found > 4 || series == 4)
        return refuse(fields, FIELD_SIZES,
                      "three whole numbers, for one value at each point in space, and a fourth only if \"kinds\" calls "
                      "it time or list");
    for (int axis = 0; axis < 3; axis++) {
        size_t file_axis = long_axes[axis + (axis >= series)];
        fields->file_axes[axis] = file_axis;
        out->grid.samples[axis] = volume_side(sizes[file_axis]);
        if (fields->values[FIELD_KINDS].at &&
            !slice_is_any(axis_entry(fields, FIELD_KINDS, file_axis), "domain|space|time|list|none|???"))
            return refuse(fields, FIELD_KINDS, "domain or space for each axis");
    }
    if (found == 4) {
        out->later_volumes = sizes[long_axes[series]] - 1;
        out->run = series < 3 ? (size_t)grid_stride(&out->grid, series) : 0; // Two sides cannot overflow.
    }
    return true;
}

// A fourth component, which is usually time, is dropped.
static bool parse_vector(Slice entry, Vec3 *out)
{
    for (int axis = 0; axis < 3; axis++)
        if (!slice_number(slice_trim(slice_until(&entry, ',')), &out->at[axis]) || !(fabs(out->at[axis]) < 1e30))
            return false;
    double time;
    return slice_is_empty(entry) || (!slice_has(entry, ',') && slice_number(slice_trim(entry), &time));
}

// A vector that is not known is "none", or is made of NaN.
static bool gives_vectors(const NrrdFields *fields, NrrdField field, const size_t *entries, int count)
{
    for (int i = 0; fields->values[field].at && i < count; i++) {
        Slice entry = axis_entry(fields, field, entries[i]);
        if (!slice_is_any(slice_trim(slice_until(&entry, ',')), "none|nan"))
            return true;
    }
    return false;
}

// NaN, as in the file itself, where it is not known.
static bool read_axis_number(const NrrdFields *fields, NrrdField field, int axis, double *out)
{
    *out = NAN;
    return !fields->values[field].at ||
           (slice_number(axis_entry(fields, field, fields->file_axes[axis]), out) && !(fabs(*out) >= 1e30)) ||
           refuse(fields, field, "a number for each axis");
}

// The older way to place a grid. Unless told otherwise, samples are the centres of cells that span min to max.
static bool read_aligned_axis(const NrrdFields *fields, int axis, Grid *out)
{
    double spacing, low, high;
    if (!read_axis_number(fields, FIELD_SPACINGS, axis, &spacing) ||
        !read_axis_number(fields, FIELD_AXIS_MINS, axis, &low) ||
        !read_axis_number(fields, FIELD_AXIS_MAXS, axis, &high))
        return false;
    bool on_nodes = slice_is(axis_entry(fields, FIELD_CENTERS, fields->file_axes[axis]), "node");
    if (isnan(spacing))
        spacing = isnan(high - low) ? 1 : (high - low) / (out->samples[axis] - on_nodes);
    out->axes[axis].at[axis] = spacing;
    out->origin.at[axis] = isnan(low) ? 0 : on_nodes ? low : low + spacing / 2;
    return spacing != 0 || refuse(fields, FIELD_SPACINGS, "three numbers other than 0");
}

static bool read_placement(const NrrdFields *fields, Grid *out)
{
    bool directed = gives_vectors(fields, FIELD_DIRECTIONS, fields->file_axes, 3);
    for (int axis = 0; axis < 3; axis++) {
        if (!directed && !read_aligned_axis(fields, axis, out))
            return false;
        if (directed && !parse_vector(axis_entry(fields, FIELD_DIRECTIONS, fields->file_axes[axis]), &out->axes[axis]))
            return refuse(fields, FIELD_DIRECTIONS, "three vectors such as (1,0,0)");
    }
    if (vec3_dot(vec3_cross(out->axes[0], out->axes[1]), out->axes[2]) == 0)
        return refuse(fields, FIELD_DIRECTIONS, "three vectors that span space");
    return !gives_vectors(fields, FIELD_ORIGIN, &(size_t){0}, 1) ||
           parse_vector(axis_entry(fields, FIELD_ORIGIN, 0), &out->origin) ||
           refuse(fields, FIELD_ORIGIN, "a vector such as (0,0,0)");
}

// A unit counts only if all three axes have it. Anatomical spaces are in millimetres unless the file says otherwise.
static AssetSpace read_space(const NrrdFields *fields)
{
    AssetSpace space = {0};
    Slice name = fields->values[FIELD_SPACE];
    if (name.at && (slice_starts(name, "left-posterior-superior") || slice_is_any(name, "LPS|LPST")))
        space = anatomical_space(false);
    else if (name.at && (slice_starts(name, "right-anterior-superior") ||
                         slice_starts(name, "left-anterior-superior") || slice_is_any(name, "RAS|RAST|LAS|LAST")))
        space = anatomical_space(true);
    for (size_t axis = 0; axis < 3; axis++) {
        Slice unit = fields->values[FIELD_SPACE_UNITS].at ? axis_entry(fields, FIELD_SPACE_UNITS, axis)
                                                          : axis_entry(fields, FIELD_UNITS, fields->file_axes[axis]);
        if (!slice_is_empty(unit))
            space.metres_per_unit =
                axis == 0 || metres_in_unit(unit) == space.metres_per_unit ? metres_in_unit(unit) : 0;
    }
    return space;
}

static void read_inside(Slice words, Grid *out)
{
    Slice side = slice_word(&words);
    double level;
    out->declares_surface =
        slice_is_any(side, "above|below") && slice_number(slice_trim(words), &level) && isfinite(level);
    if (out->declares_surface)
        out->surface = (Isosurface){level, .below = slice_is(side, "below")};
}

static bool read_encoding(const NrrdFields *fields, VolumeLayout *layout, SampleStorage *storage)
{
    Slice encoding = fields->values[FIELD_ENCODING], endian = fields->values[FIELD_ENDIAN];
    if (!fields->values[FIELD_TYPE].at)
        return refuse(fields, FIELD_TYPE, "a type of number, such as short or float");
    if (!scalar_named(fields->file, fields->values[FIELD_TYPE], &layout->grid.type, fields->err))
        return false;
    storage->is_text = slice_is_any(encoding, "text|txt|ascii");
    storage->codec = slice_is_any(encoding, "gzip|gz") ? "gzip" : slice_is_any(encoding, "bzip2|bz2") ? "bzip2" : NULL;
    if (!storage->is_text && !storage->codec && !slice_is(encoding, "raw"))
        return refuse(fields, FIELD_ENCODING, "raw, gzip, bzip2 or text");
    layout->is_big_endian = slice_is(endian, "big");
    return storage->is_text || scalar_size(layout->grid.type) == 1 || slice_is_any(endian, "little|big") ||
           refuse(fields, FIELD_ENDIAN, "little or big");
}

static bool read_skips(const NrrdFields *fields, SampleStorage *out)
{
    Slice line_skip = fields->values[FIELD_LINE_SKIP], byte_skip = fields->values[FIELD_BYTE_SKIP];
    if (line_skip.at && !slice_count(line_skip, &out->lines))
        return refuse(fields, FIELD_LINE_SKIP, "a whole number");
    out->at_end = slice_is(byte_skip, "-1") && !out->codec && !out->is_text;
    return !byte_skip.at || out->at_end ||
           slice_count(byte_skip, out->codec ? &out->decompressed_bytes : &out->bytes) ||
           refuse(fields, FIELD_BYTE_SKIP, "a whole number, or -1 with raw data");
}

static bool nrrd_read(const ReaderInput *input, Asset *out, Error *err)
{
    NrrdFields fields = {.file = input->file, .err = err};
    VolumeLayout layout = {0};
    SampleStorage storage = {.rest = input->file};
    if (!collect_fields(&fields, &storage.rest) || !read_sizes(&fields, &layout) ||
        !read_placement(&fields, &layout.grid) || !read_encoding(&fields, &layout, &storage) ||
        !read_skips(&fields, &storage))
        return false;
    Slice header = {input->file.at, storage.rest.at};
    storage.data_files = fields.values[FIELD_DATA_FILE];
    if (fields.inside.at)
        read_inside(fields.inside, &layout.grid);
    layout.space = read_space(&fields);
    layout.declares_labels = nrrd_has_segments(header);
    layout.are_layers = layout.declares_labels;
    return volume_from_storage(input, layout, &storage, out, err) &&
           (!layout.declares_labels || nrrd_read_segments(header, out, err));
}

static bool nrrd_recognises(Slice file)
{
    return slice_starts(file, "NRRD0");
}

const Reader nrrd_reader = {.extensions = "nrrd|nhdr", .recognises = nrrd_recognises, .read_asset = nrrd_read};
