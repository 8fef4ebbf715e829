#include "formats/read/nrrd_header.h"

#include "base/limits.h"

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
    FIELD_JOINED_DIRECTIONS,
    FIELD_JOINED_ORIGIN,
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
    "space directions",
    "space origin",
    "spacedirections",
    "spaceorigin",
    "line skip|lineskip",
    "byte skip|byteskip",
    "data file|datafile",
};

typedef struct NrrdFields {
    Slice file;
    Slice values[FIELD_COUNT]; // `at` is NULL for a field that is not given.
    size_t file_axes[3];       // Which of the file's axes are x, y and z. Any others are one sample long.
    Error *err;
} NrrdFields;

static bool refuse(const NrrdFields *fields, NrrdField field, const char *need)
{
    Slice value = fields->values[field];
    int name_length = (int)strcspn(field_names[field], "|");
    if (!value.at)
        return error_set(fields->err, ERROR_UNREADABLE, "the NRRD header has no \"%.*s\" line; it must be %s",
                         name_length, field_names[field], need);
    return slice_fail(fields->file, value.at, fields->err, "\"%.*s\" must be %s, not \"%.*s\"", name_length,
                      field_names[field], need, SLICE_SHOWN(value));
}

static bool collect_fields(NrrdFields *fields, Slice *rest)
{
    Slice magic = slice_line(rest);
    if (!slice_starts(magic, "NRRD000") && !slice_is(magic, "NRRD00.01"))
        return slice_fail(fields->file, fields->file.at, fields->err, "a NRRD file starts with a line like NRRD0004");
    for (Slice line; !slice_is_empty(line = slice_line(rest));) {
        if (slice_starts(line, "#") || slice_contains(line, ":="))
            continue;
        if (!slice_has(line, ':') && !slice_is_empty(*rest))
            return slice_fail(fields->file, line.at, fields->err,
                              "\"%.*s\" is not a NRRD field; an empty line must come before the data",
                              SLICE_SHOWN(line));
        Slice name = slice_trim(slice_until(&line, ':'));
        for (NrrdField field = 0; field < FIELD_COUNT; field++)
            if (slice_is_any(name, field_names[field]))
                fields->values[field] = slice_trim(line);
        if (fields->values[FIELD_DATA_FILE].at)
            return slice_fail(fields->file, name.at, fields->err,
                              "detached data is not read; save the header and the data as one .nrrd file");
    }
    return !slice_is_empty(*rest) || slice_fail_early(fields->file, fields->err);
}

// The field's entry for one axis: a word, or a vector in brackets, which may hold spaces.
static Slice axis_entry(const NrrdFields *fields, NrrdField field, size_t file_axis)
{
    Slice rest = fields->values[field], entry = rest;
    for (size_t axis = 0; rest.at && axis <= file_axis; axis++) {
        slice_skip_blanks(&rest);
        entry = slice_take(&rest, '(') ? slice_until(&rest, ')') : slice_word(&rest);
    }
    return entry;
}

static bool read_sizes(NrrdFields *fields, int samples[3])
{
    enum { MOST_AXES = 16 };
    size_t dimension, size, found = 0;
    if (!slice_count(fields->values[FIELD_DIMENSION], &dimension) || dimension < 3 || dimension > MOST_AXES)
        return refuse(fields, FIELD_DIMENSION, "3");
    for (size_t axis = 0; axis < dimension; axis++) {
        if (!slice_count(axis_entry(fields, FIELD_SIZES, axis), &size) || size == 0 || (size > 1 && found == 3))
            return refuse(fields, FIELD_SIZES, "three whole numbers, for one value at each point in space");
        if (size > LIMIT_CELLS_PER_SIDE + 1)
            return error_set(fields->err, ERROR_TOO_LARGE, "a side of %zu samples passes the limit of %d cells", size,
                             LIMIT_CELLS_PER_SIDE);
        if (size > 1) {
            fields->file_axes[found] = axis;
            samples[found++] = (int)size;
        }
    }
    if (found < 3 || !slice_is_empty(axis_entry(fields, FIELD_SIZES, dimension)))
        return refuse(fields, FIELD_SIZES, "three whole numbers, each at least 2");
    for (int axis = 0; fields->values[FIELD_KINDS].at && axis < 3; axis++)
        if (!slice_is_any(axis_entry(fields, FIELD_KINDS, fields->file_axes[axis]), "domain|space|time|list|none|???"))
            return refuse(fields, FIELD_KINDS, "domain or space for each axis");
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
static bool read_aligned_axis(const NrrdFields *fields, int axis, NrrdHeader *out)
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

static bool read_placement(const NrrdFields *fields, NrrdHeader *out)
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

// Two names may also be spelled as one word. Stored uploads with a fault in those fields must still open, so there a
// fault only leaves them out.
static bool read_any_placement(const NrrdFields *fields, NrrdHeader *out)
{
    NrrdFields joined = *fields;
    NrrdHeader placed = *out;
    joined.err = &(Error){0};
    if (!fields->values[FIELD_DIRECTIONS].at)
        joined.values[FIELD_DIRECTIONS] = fields->values[FIELD_JOINED_DIRECTIONS];
    if (!fields->values[FIELD_ORIGIN].at)
        joined.values[FIELD_ORIGIN] = fields->values[FIELD_JOINED_ORIGIN];
    if (!read_placement(&joined, &placed))
        return read_placement(fields, out);
    *out = placed;
    return true;
}

static bool read_encoding(const NrrdFields *fields, NrrdHeader *out)
{
    Slice encoding = fields->values[FIELD_ENCODING], endian = fields->values[FIELD_ENDIAN];
    if (!fields->values[FIELD_TYPE].at)
        return refuse(fields, FIELD_TYPE, "a type of number, such as short or float");
    if (!scalar_named(fields->file, fields->values[FIELD_TYPE], &out->type, fields->err))
        return false;
    if (slice_is_any(encoding, "text|txt|ascii"))
        return true;
    out->gzip = slice_is_any(encoding, "gzip|gz");
    if (!out->gzip && !slice_is(encoding, "raw"))
        return refuse(fields, FIELD_ENCODING, "raw, gzip or text");
    out->body.encoding = slice_is(endian, "big") ? ENCODING_BIG_ENDIAN : ENCODING_LITTLE_ENDIAN;
    return scalar_size(out->type) == 1 || slice_is_any(endian, "little|big") ||
           refuse(fields, FIELD_ENDIAN, "little or big");
}

static bool read_skips(const NrrdFields *fields, NrrdHeader *out)
{
    size_t lines = 0;
    Slice line_skip = fields->values[FIELD_LINE_SKIP], byte_skip = fields->values[FIELD_BYTE_SKIP];
    if (line_skip.at && !slice_count(line_skip, &lines))
        return refuse(fields, FIELD_LINE_SKIP, "a whole number");
    for (; lines && !slice_is_empty(out->body.rest); lines--)
        slice_line(&out->body.rest);
    out->at_end = slice_is(byte_skip, "-1") && !out->gzip && out->body.encoding != ENCODING_TEXT;
    return !byte_skip.at || out->at_end || slice_count(byte_skip, &out->byte_skip) ||
           refuse(fields, FIELD_BYTE_SKIP, "a whole number, or -1 with raw data");
}

bool nrrd_header_read(Slice file, NrrdHeader *out, Error *err)
{
    NrrdFields fields = {.file = file, .err = err};
    *out = (NrrdHeader){.body = {file, file, ENCODING_TEXT}};
    return collect_fields(&fields, &out->body.rest) && read_sizes(&fields, out->samples) &&
           read_any_placement(&fields, out) && read_encoding(&fields, out) && read_skips(&fields, out);
}
