// STL, binary or text. Equal positions are welded into one point; facet normals are not kept.
#include "formats/read/reader.h"
#include "formats/read/values.h"
#include "formats/read/weld.h"
#include "formats/spans.h"

enum { TITLE_BYTES = 80, HEADER_BYTES = 84, FACET_BYTES = 50, VECTOR_BYTES = 12 };

static size_t stated_facets(Slice file)
{
    return scalar_bits(file.at + TITLE_BYTES, 4, ENCODING_LITTLE_ENDIAN);
}

// Many binary files start with "solid" too, so the size is the surer sign.
static bool has_binary_size(Slice file)
{
    return slice_size(file) >= HEADER_BYTES && slice_size(file) == HEADER_BYTES + FACET_BYTES * stated_facets(file);
}

ALWAYS_INLINE const char *corner_bytes(Slice file, size_t corner)
{
    return file.at + HEADER_BYTES + corner / 3 * FACET_BYTES + (1 + corner % 3) * VECTOR_BYTES;
}

static bool weld_batch(Slice file, size_t first, size_t count, IndexMap *points, uint32_t *numbers, Error *err)
{
    Vec3 keys[INDEX_MAP_BATCH];
    for (size_t i = 0; i < count; i++) {
        float position[3];
        memcpy(position, corner_bytes(file, first + i), sizeof position);
        keys[i] = weld_key(vec3_load(position));
        if (!model_point_is_valid(keys[i]))
            return error_set(err, ERROR_UNREADABLE, "byte %td: " MODEL_BAD_POINT,
                             corner_bytes(file, first + i) - file.at);
    }
    return index_map_add_batch(points, keys, count, sizeof *keys, &numbers[first], err) &&
           (first / INDEX_MAP_BATCH % 256 || task_continue(err));
}

static bool read_binary(Slice file, IndexMap *points, Model *model, Error *err)
{
    if (slice_size(file) < HEADER_BYTES)
        return slice_fail_early(file, err);
    // Programs that stream their output may leave the count at zero.
    size_t room = (slice_size(file) - HEADER_BYTES) / FACET_BYTES;
    model->face_count = stated_facets(file) ? stated_facets(file) : room;
    model->corner_count = 3 * model->face_count;
    if (!model_admit(model->face_count / 2, model->face_count, err))
        return false;
    if (model->face_count > room)
        return slice_fail_early(file, err);
    bool ok = index_map_reserve(points, model->face_count / 2 + model->face_count / 64, sizeof(Vec3), err) &&
              mem_reserve(&model->corner_points, model->corner_count, err);
    for (size_t first = 0; ok && first < model->corner_count; first += INDEX_MAP_BATCH)
        ok = weld_batch(file, first, MIN(INDEX_MAP_BATCH, model->corner_count - first), points, model->corner_points,
                        err);
    return ok;
}

static bool read_text_vertex(Values *values, IndexMap *points, Model *model, Error *err)
{
    Vec3 point;
    uint32_t number;
    for (int axis = 0; axis < 3; axis++)
        if (!values_next(values, SCALAR_DOUBLE, &point.at[axis], err))
            return false;
    if (!model_point_is_valid(point))
        return values_fail(values, err, MODEL_BAD_POINT);
    point = weld_key(point);
    return index_map_add(points, &point, sizeof point, &number, err) && model_add_corner(model, number, err);
}

// From after "facet" to after "endfacet".
static bool read_text_facet(Values *values, IndexMap *points, Model *model, Error *err)
{
    for (size_t corners = 0;;) {
        Slice word = slice_word(&values->rest);
        if (slice_is(word, "vertex")) {
            corners++;
            if (!read_text_vertex(values, points, model, err))
                return false;
        } else if (slice_is(word, "endfacet"))
            return corners >= 3 ? model_end_face(model, err) : values_fail(values, err, "a facet needs 3 vertices");
        else if (slice_is_empty(word))
            return slice_fail_early(values->file, err);
        else if (slice_is(word, "facet"))
            return values_fail(values, err, "a facet starts before the last one's \"endfacet\"");
    }
}

static bool read_facets(Values values, IndexMap *points, Model *model, Error *err)
{
    for (Slice word; !slice_is_empty(word = slice_word(&values.rest));) {
        if (slice_starts(word, "solid") || slice_starts(word, "end") || slice_is(word, "color"))
            slice_line(&values.rest);
        else if (!slice_is(word, "facet"))
            return slice_fail(values.file, word.at, err,
                              "\"%.*s\" is not STL; a \"solid\" or \"facet\" should start here", SLICE_SHOWN(word));
        else if (!read_text_facet(&values, points, model, err))
            return false;
    }
    return true;
}

// Each piece of the text is parsed and welded by itself, in parallel. Only its distinct points are then welded again.
typedef struct Pieces {
    Slice file, *texts;
    Model *models;
} Pieces;

static bool ends_facet(Slice line)
{
    return slice_is(line, "endfacet");
}

static bool read_piece(void *context, Span span)
{
    const Pieces *pieces = context;
    IndexMap points = {0};
    Model model = {0};
    bool ok = read_facets((Values){pieces->file, pieces->texts[span.index], ENCODING_TEXT}, &points, &model, span.err);
    weld_finish(&points, &model);
    pieces->models[span.index] = model;
    return ok;
}

static bool append_piece(const Model *piece, IndexMap *points, Model *model, Error *err)
{
    uint32_t *numbers = mem_alloc(piece->point_count, sizeof *numbers, err);
    bool ok = numbers && index_map_add_batch(points, piece->points, piece->point_count, sizeof(Vec3), numbers, err);
    for (size_t face = 0, corner = 0; ok && face < piece->face_count; face++) {
        for (; ok && corner < piece->face_ends[face]; corner++)
            ok = model_add_corner(model, numbers[piece->corner_points[corner]], err);
        ok = ok && model_end_face(model, err);
    }
    mem_free(numbers);
    return ok;
}

static bool read_text(Slice file, IndexMap *points, Model *model, Error *err)
{
    size_t count;
    Pieces pieces = {file, slice_split(file, ends_facet, &count, err), NULL};
    bool ok = pieces.texts && (pieces.models = mem_alloc_zeroed(count, sizeof(Model), err)) &&
              spans_for(count, 1, read_piece, &pieces, err);
    for (size_t i = 0; pieces.models && i < count; i++) {
        ok = ok && append_piece(&pieces.models[i], points, model, err);
        model_free(&pieces.models[i]);
    }
    mem_free(pieces.texts);
    mem_free(pieces.models);
    return ok;
}

static bool stl_read(Slice file, Model *out, Error *err)
{
    IndexMap points = {0};
    bool binary = has_binary_size(file) || !reader_sees_text(file);
    bool ok = (binary ? read_binary : read_text)(file, &points, out, err);
    weld_finish(&points, out);
    if (ok && !out->face_count)
        return error_set(err, ERROR_UNREADABLE, "byte %zu: the STL file ends without any facet", slice_size(file));
    return ok;
}

static bool stl_recognises(Slice file)
{
    Slice head = slice_head(file, KIB);
    if (has_binary_size(file))
        return true;
    if (!slice_is(slice_word(&head), "solid"))
        return false;
    slice_line(&head);
    return !reader_sees_text(file) || slice_is_any(slice_word(&head), "facet|endsolid");
}

const Reader stl_reader = {.extensions = "stl", .recognises = stl_recognises, .read_model = stl_read};
