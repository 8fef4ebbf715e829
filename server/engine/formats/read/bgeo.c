// The points of Houdini's classic binary geometry, version 5, as Partio and SPlisHSPlasH write it, with their
// attributes. It is big-endian: a header of counts, a dictionary of attributes, then a row of 32-bit words for each
// point.
#include "formats/read/points.h"
#include "formats/read/reader.h"

#define CLASSIC_MAGIC "BgeoV"

enum { VERSION = 5, POSITION_BYTES = 16, MOST_ATTRIBUTES = 4096 }; // A position has a fourth word, its weight.
enum { BGEO_FLOAT = 0, BGEO_INT = 1, BGEO_INDEX = 4, BGEO_VECTOR = 5 };

typedef struct BgeoAttribute {
    Slice name;
    Scalar type;
    size_t components, offset;
} BgeoAttribute;

typedef struct Bgeo {
    Values values;
    size_t row_size, attribute_count;
    BgeoAttribute *attributes; // The numeric ones.
    Model *model;
    Error *err;
} Bgeo;

static bool take_count(Bgeo *bgeo, Scalar type, size_t *out)
{
    double count = 0;
    bool ok = values_next(&bgeo->values, type, &count, bgeo->err);
    *out = (size_t)count;
    return ok;
}

static bool take_string(Bgeo *bgeo, Slice *out)
{
    size_t length;
    if (!take_count(bgeo, SCALAR_UINT16, &length))
        return false;
    *out = slice_head(bgeo->values.rest, length);
    return values_skip(&bgeo->values, SCALAR_UINT8, length, bgeo->err);
}

static bool skip_strings(Bgeo *bgeo)
{
    size_t count;
    Slice text;
    bool ok = take_count(bgeo, SCALAR_UINT32, &count);
    for (size_t i = 0; ok && i < count; i++)
        ok = take_string(bgeo, &text) && (i % SPAN_ITEMS || task_continue(bgeo->err));
    return ok;
}

static bool read_attribute(Bgeo *bgeo)
{
    BgeoAttribute attribute = {.offset = bgeo->row_size};
    size_t type;
    if (!take_string(bgeo, &attribute.name) || !take_count(bgeo, SCALAR_UINT16, &attribute.components) ||
        !take_count(bgeo, SCALAR_UINT32, &type))
        return false;
    bgeo->row_size += 4 * attribute.components;
    if (type == BGEO_INDEX)
        return skip_strings(bgeo);
    if ((type != BGEO_FLOAT && type != BGEO_INT && type != BGEO_VECTOR) || !attribute.components)
        return values_fail(&bgeo->values, bgeo->err,
                           "a point attribute must hold floats, integers, vectors or indexed strings");
    attribute.type = type == BGEO_INT ? SCALAR_INT32 : SCALAR_FLOAT;
    bgeo->attributes[bgeo->attribute_count++] = attribute;
    return values_skip(&bgeo->values, attribute.type, attribute.components, bgeo->err); // Its default.
}

// After the points' count come those of primitives and of two kinds of group, then those of four kinds of attribute.
static bool read_header(Bgeo *bgeo)
{
    Values *values = &bgeo->values;
    size_t version, count;
    if (!slice_starts(values->rest, CLASSIC_MAGIC))
        return values_fail(values, bgeo->err,
                           "only classic BGEO is read; in Houdini, save the points as .bhclassic or .ply");
    values->rest.at += strlen(CLASSIC_MAGIC);
    if (!take_count(bgeo, SCALAR_UINT32, &version))
        return false;
    if (version != VERSION)
        return values_fail(values, bgeo->err, "only version 5 of classic BGEO is read");
    if (!take_count(bgeo, SCALAR_UINT32, &bgeo->model->point_count) ||
        !values_skip(values, SCALAR_UINT32, 3, bgeo->err) || !take_count(bgeo, SCALAR_UINT32, &count) ||
        !values_skip(values, SCALAR_UINT32, 3, bgeo->err))
        return false;
    if (count > MOST_ATTRIBUTES)
        return error_set(bgeo->err, ERROR_TOO_LARGE, "the points pass the limit of %d attributes", MOST_ATTRIBUTES);
    bool ok = mem_reserve(&bgeo->attributes, count, bgeo->err);
    for (size_t i = 0; ok && i < count; i++)
        ok = read_attribute(bgeo);
    return ok;
}

static bool copy_attributes(void *context, Values *values, Span span)
{
    const Bgeo *bgeo = context;
    for (size_t i = 0; i < bgeo->attribute_count; i++)
        points_copy_tuples(&bgeo->model->columns.arrays[1 + i], span, values->rest.at + bgeo->attributes[i].offset,
                           bgeo->row_size, values->encoding);
    return true;
}

static bool read_points(Bgeo *bgeo)
{
    static const char position[] = "P";
    Model *model = bgeo->model;
    Error *err = bgeo->err;
    Values start = bgeo->values;
    PointLayout layout = {
        bgeo->row_size, 3, {{ROLE_X, SCALAR_FLOAT, 0}, {ROLE_Y, SCALAR_FLOAT, 4}, {ROLE_Z, SCALAR_FLOAT, 8}}};
    bool ok = values_expect(&start, model->point_count, bgeo->row_size, 0, err) &&
              model_admit(model->point_count, 0, err) && model_alloc_points(model, ROLES_POSITION, err) &&
              model_name_position(model, (Slice){position, position + 1}, ROLE_X, 3, err);
    for (size_t i = 0; ok && i < bgeo->attribute_count; i++) {
        const BgeoAttribute *attribute = &bgeo->attributes[i];
        ok = model_add_array(model, attribute->name, attribute->type, attribute->components, err) != NULL;
    }
    return ok && points_read(&bgeo->values, &layout, model, err) &&
           values_read_rows(&start, (Rows){model->point_count, bgeo->row_size, 0, copy_attributes, bgeo}, err);
}

static bool bgeo_read(Slice file, Model *out, Error *err)
{
    Bgeo bgeo = {.values = {file, file, ENCODING_BIG_ENDIAN}, .row_size = POSITION_BYTES, .model = out, .err = err};
    bool ok = read_header(&bgeo) && read_points(&bgeo);
    mem_free(bgeo.attributes);
    return ok;
}

// Houdini's later format, binary JSON, is claimed too, so that its refusal says what to do.
static bool bgeo_recognises(Slice file)
{
    return slice_starts(file, CLASSIC_MAGIC) || slice_starts(file, "\x7FNSJb");
}

const Reader bgeo_reader = {.extensions = "bgeo|bhclassic", .recognises = bgeo_recognises, .read_model = bgeo_read};
